# ES-MDA with OPM Flow, unchanged: four updates of five parameters. See docs/history-matching.md.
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
  name: flow-esmda
spec:
  store:
    volume: {claimName: results}
  # The local cluster ignores the image. Elsewhere, name one that has flow, assimilate, and python3
  # with resfo.
  steps:
    # Each member draws its parameters, and keeps them as a file.
    - name: prior
      spec:
        members:
          count: 24
          seed: 1
          sampling: LatinHypercube
          sample:
            porosity: {uniform: {min: 0.12, max: 0.32}}
            perm_sand: {logNormal: {median: 150, sigma: 0.6}}
            perm_streak: {logNormal: {median: 800, sigma: 0.8}}
            perm_vertical: {logNormal: {median: 10, sigma: 1}}
            fault: {logNormal: {median: 0.1, sigma: 1.2}}
        inputs:
          - {local: model, render: [parameters.json]}
        template: {image: opm-flow, cores: 1, command: ["true"]}
        outputs: [parameters.json]

    # They become a table like the one that each analysis writes.
    - name: table
      spec:
        members: {count: 1}
        inputs:
          - {local: tabulate.py}
          - {step: prior, members: All, to: ensemble}
        template: {image: opm-flow, cores: 1, command: [python3, tabulate.py]}
        outputs: [members.csv]

    # Five forecasts, with an update between each two.
    - name: cycle
      repeat: {times: 5, endAfter: forecast}
      steps:
        - name: forecast
          spec:
            members:
              table: {step: analysis, cycle: Previous, firstCycle: table, path: members.csv}
            inputs:
              - {local: model, render: [FAULTED.DATA, parameters.json]}
            template:
              image: opm-flow
              cores: 1
              command: [flow, FAULTED.DATA, --threads-per-process=1]
              finish:
                - [python3, responses.py, FAULTED]
              # Flow starts Open MPI even on one core. These keep it from listening on the
              # network, and from looking for a display.
              env:
                OMPI_MCA_ess_singleton_isolated: "1"
                OMPI_MCA_btl: self
                HWLOC_COMPONENTS: -gl
            outputs: [parameters.json, responses.csv, FAULTED.SMSPEC, FAULTED.UNSMRY]
            keep: [FAULTED.PRT]
            timeout: 2m
            quorum: 80%

        - name: analysis
          spec:
            members: {count: 1}
            inputs:
              - {local: observations.csv}
              - {step: forecast, members: All, to: ensemble}
            template:
              image: opm-flow
              cores: 1
              command: [assimilate, --method=esmda, "--weights=8,4,2,1", --min-members=16,
                        --parameters, porosity, perm_sand, perm_streak, perm_vertical, fault,
                        --log, perm_sand, perm_streak, perm_vertical, fault,
                        "--logit=porosity=0.12:0.32"]
            outputs: [members.csv, fit.csv, analysis.json]

    # The last forecast's misfit. The members of this update are not kept.
    - name: fit
      spec:
        members: {count: 1}
        inputs:
          - {local: observations.csv}
          - {step: cycle.forecast, members: All, to: ensemble}
        template: {image: opm-flow, cores: 1, command: [assimilate, --parameters, porosity]}
        outputs: [fit.csv]
