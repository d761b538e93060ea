#!/bin/sh
# The comparison on the first six tasks, from nothing. Its winners are the methods of suite.yaml.
cd "$(dirname "$0")" && exec vdqn compare --config sparse --config tasks.yaml \
    --games DeepSea,NoisyDeepSea,MountainCar,DoorKey,Distractor,Acrobot \
    --methods standard_error,novelty,vdqn,ddqn,noisy,bootstrapped,counts,rnd,ez_greedy \
    --tune 6 --score_by area --reference reference.csv --out runs/compare "$@"
