# Track an index with a few of its shares: long only, fully invested, and no sector too heavy.
#
#   plmodels solve data/tracking.dat --model data/tracking.mod

set SECTORS;
set MEMBERS {SECTORS} within FEATURES;
param sector_cap > 0, default 1;

var exposure {SECTORS} <= sector_cap;

subject to long_only {j in FEATURES}: w[j] >= 0;
subject to fully_invested: sum {j in FEATURES} w[j] = 1;
subject to by_sector {s in SECTORS}: exposure[s] = sum {j in MEMBERS[s]} w[j];
