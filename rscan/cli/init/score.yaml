  %step:
    stage: eval
    dataset: %dataset
    run: %run
    checks:
      - no_worse: {} # than the recorded answers. For a floor: metric: {name: acc, at_least: 0.9}
