#!/bin/sh
# The trials on the first eight tasks, and then their winners. Those are the methods of suite.yaml.
cd "$(dirname "$0")" && exec vdqn compare --config sparse --config tasks.yaml \
    --games DeepSea,NoisyDeepSea,MountainCar,DoorKey,Distractor,Acrobot,FrozenLake,SwingUp \
    --methods standard_error,novelty,vdqn,ddqn,noisy,bootstrapped,counts,rnd,ez_greedy \
    --tune 6 --score_by area --reference reference.csv --out runs/compare "$@"
