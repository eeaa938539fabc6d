"""The command line. A command's module is imported only when it runs, so that --help is instant."""

import os
import signal
import sys
from importlib import import_module
from typing import Any, NoReturn

import click

# Each is the module of the same name, which defines `command`. Python keeps `import` for itself.
COMMANDS = {
    "solve": "Fit one model and prove it optimal.",
    "compare": "Solve every formulation and check that they agree.",
    "export": "Write the model as an AMPL, LP, MPS, NL, LaTeX, Pyomo or .dat file.",
    "import": "Check another solver's answer to an exported model.",
    "path": "Fit a model at each value of lambda.",
    "subsets": "Find the best model of each size, and the runners-up.",
    "tune": "Choose a model by cross-validation or on a tuning set.",
    "predict": "Apply a saved model to a new table.",
    "rank": "Rank the features one at a time.",
    "simulate": "Rerun a published study.",
    "solvers": "List the solvers, and how to get those that are missing.",
    "compile": "Compile the whole native engine now, for an image or a cluster.",
    "examples": "Copy the example data, models and templates into a folder.",
}
NO_ANSWER, BAD_INPUT = 1, 2


def _fail(message: object, status: int) -> NoReturn:
    click.echo(f"Error: {message}", err=True)
    sys.exit(status)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            from plmodels.errors import suggestion

            ctx.fail(f"No such command {name!r}.{suggestion(name, COMMANDS)}")
        return import_module(f"plmodels.cli.{name}{'_' * (name == 'import')}").command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        from plmodels.errors import InputError, PlmodelsError

        try:
            return super().invoke(ctx)
        except PlmodelsError as error:
            _fail(error, BAD_INPUT if isinstance(error, InputError) else NO_ANSWER)
        except KeyboardInterrupt:
            _fail("Interrupted.", NO_ANSWER)
        except MemoryError:
            _fail("There is not enough memory for this problem.", NO_ANSWER)
        except BrokenPipeError:
            raise  # Click ends quietly when the reader has gone
        except OSError as error:
            _fail(
                f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.",
                NO_ANSWER,
            )


@click.group("plmodels", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="plmodels")
def main() -> None:
    """Provably optimal variable selection for regression and support vector machines.

    Exit status: 0 an answer, 1 no answer or formulations that disagree, 2 bad input.
    """


def run() -> None:
    """The program. SIGTERM counts as Ctrl-C, so that it too leaves no solver or temporary file behind."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A name that the terminal's encoding lacks must not cost the result.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        main(prog_name="plmodels")
    except SystemExit as ending:
        if (supervisor := sys.modules.get("plmodels.native.supervisor")) and supervisor.lingering():
            sys.stdout.flush()
            os._exit(int(ending.code or 0))  # or Python would wait for a step whose result nobody wants
        raise
