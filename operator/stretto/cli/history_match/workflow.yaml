# An ensemble Kalman filter learns a reservoir's permeability from noisy well data, and then
# forecasts years that it has not seen. See docs/history-matching.md.
# `stretto demo history-match` runs it. To submit it yourself: stretto cluster up --reservoir
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: results
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 1Gi}}
---
apiVersion: stretto.dev/v1alpha1
kind: EnsembleWorkflow
metadata:
  name: history-match
  labels: {app.kubernetes.io/part-of: stretto-demo}
spec:
  deadline: 600s
  budget: 6
  objective: Fastest
  store:
    volume: {claimName: results}
  # Every step has the same image and size, so that one set of workers serves them all.
  steps:
    # The hidden reservoir. The filter sees only its observations, which end on day 2700.
    - name: truth
      spec:
        members: {count: 1}
        template:
          image: stretto-reservoir
          cores: 1
          command: [reservoir, --grid=21x21x1, --sigma=0.8, --seed=1, --days=4050, --steps=27,
                    --observe=2700, --rate-error=5, --bhp-error=2]
        outputs: [observations.csv, responses.csv, state.npz]

    # Other rock from the same distribution, full of oil, as members/<index>/state.npz.
    - name: prior
      spec:
        members: {count: 1}
        template:
          image: stretto-reservoir
          cores: 1
          command: [reservoir, --grid=21x21x1, --sigma=0.8, --seed=1, --draw=64]
        outputs: [members]

    - name: cycle
      after: [truth, prior]
      repeat: {times: 6}
      steps:
        # Each member carries on for 450 days from the state that the last analysis gave it.
        - name: forecast
          spec:
            members: {count: 64}
            quorum: 90%
            inputs:
              - {step: analysis, cycle: Previous, firstCycle: prior,
                 path: "members/{{ member }}", to: start}
            template:
              image: stretto-reservoir
              cores: 1
              command: [reservoir, --grid=21x21x1, --restart=start/state.npz, --days=450, --steps=3]
            outputs: [responses.csv, state.npz]

        # It uses the observations of those days, and changes both the rock and the fluids in it.
        - name: analysis
          after: [forecast]
          spec:
            members: {count: 1}
            inputs:
              - {step: forecast, members: All, to: ensemble}
              - {step: truth, path: observations.csv, to: observations.csv}
            template:
              image: stretto-reservoir
              cores: 1
              command: [assimilate, --fields, permeability, saturation, --log=permeability,
                        "--bounds=saturation=0.2:0.8", --inflation=1.1, --radius=800,
                        --spacing=23.81, --seed=1]
            outputs: [members, members.csv, fit.csv, analysis.json]

    # The forecast of the days that were not observed.
    - name: prediction
      after: [cycle]
      spec:
        members: {count: 64}
        quorum: 90%
        inputs:
          - {step: cycle.analysis, path: "members/{{ member }}", to: start}
        template:
          image: stretto-reservoir
          cores: 1
          command: [reservoir, --grid=21x21x1, --restart=start/state.npz, --days=1350, --steps=9]
        outputs: [responses.csv]

    # The test of the match: the final rock from day 0, with no analysis to keep it on course.
    - name: rerun
      after: [cycle]
      spec:
        members: {count: 64}
        quorum: 90%
        inputs:
          - {step: cycle.analysis, path: "members/{{ member }}", to: start}
        template:
          image: stretto-reservoir
          cores: 1
          command: [reservoir, --grid=21x21x1, --permeability-from=start/state.npz, --days=2700,
                    --steps=18]
        outputs: [responses.csv, state.npz]

    # What one would have said without the data.
    - name: baseline
      after: [prior]
      spec:
        members: {count: 64}
        quorum: 90%
        inputs:
          - {step: prior, path: "members/{{ member }}", to: start}
        template:
          image: stretto-reservoir
          cores: 1
          command: [reservoir, --grid=21x21x1, --restart=start/state.npz, --days=4050, --steps=27]
        outputs: [responses.csv, state.npz]
