# Chebyshev regression: the largest error takes the place of the mean loss.
#
#   plmodels solve data/tracking.dat --model data/worst-case.mod --model data/tracking.mod
#
# Optimum: 1.3325211

var worst >= 0;

subject to side {i in OBS, s in {-1, 1}}:
    s * (y[i] - b - sum {j in FEATURES} x[i,j] * w[j]) <= worst;

minimize loss: worst;
