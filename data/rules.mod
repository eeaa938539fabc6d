# Rules of your own, for starter.dat:
#
#   plmodels solve data/starter.dat --model data/rules.mod
#
# Optimum: 0.51233392

subject to one_measurement: used['blood pressure'] + used['cholesterol'] <= 1;
subject to age_does_no_good: w['age'] >= 0;
