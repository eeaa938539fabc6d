# A score that can be added up by hand: a few whole points a sign, against a whole threshold.
#
#   plmodels solve data/scoring.dat --model data/scoring.mod

param most_points integer > 0, default 3;

var points {FEATURES} integer >= -most_points, <= most_points;
var threshold integer;

subject to whole_points {j in FEATURES}: w[j] = points[j];
subject to whole_threshold: b = -threshold;
