# A formulation of your own for the l0l1 penalty, checked against the stock ones:
#
#   plmodels compare data/starter.dat --formulation data/formulation.mod
#
# min(|w| / epsilon, 1) is at most 1 if a feature is bought, and |w| / epsilon if it is not. So the part of
# |w| that is not covered by a purchase is charged by its length, and need not even be limited to epsilon.

var bought {PENALISED} binary;
var covered {PENALISED} >= 0;
var uncovered {PENALISED} >= 0;

# The penalty sees w times column_scale, which is 1 unless the problem is standardised.
subject to size {j in PENALISED, s in {-1, 1}}:
    s * column_scale[j] * w[j] <= covered[j] + uncovered[j];

# M[j] is a bound on |w[j]| that plmodels derives from the data.
subject to covered_if_bought {j in PENALISED}: covered[j] <= column_scale[j] * M[j] * bought[j];

minimize penalty: sum {j in PENALISED} penalty_factor[j] *
    ((1 - gamma) * (bought[j] + uncovered[j] / epsilon) + gamma * (covered[j] + uncovered[j]));
