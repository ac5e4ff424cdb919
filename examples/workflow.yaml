# A loop that needs only a shell, for pools.yaml. Four members guess at a hidden number, 42. Each
# cycle moves the best estimate so far halfway to it, until the guesses miss by less than 4.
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
  name: guess
spec:
  deadline: 5m
  budget: 1
  store:
    volume: {claimName: results}
  steps:
    - name: start
      spec:
        members: {count: 1}
        template:
          image: debian:stable-slim
          command: [sh, -c, "echo 10 > estimate"]
        outputs: [estimate]

    - name: search
      after: [start]
      repeat: {times: 8, until: "update.summary.miss < 4"}
      steps:
        # From the last cycle's estimate, or at first from that of start.
        - name: guess
          spec:
            members:
              grid: {offset: [-3, -1, 1, 3]}
            inputs:
              - {step: update, cycle: Previous, firstCycle: start, path: estimate}
            template:
              image: debian:stable-slim
              command: [sh, -c, "echo $(( $(cat estimate) + {{ offset }} )) > guess"]
            outputs: [guess]

        # Each member starts as soon as its own guess is there.
        - name: score
          afterEach: guess
          spec:
            members: {count: 4}
            inputs:
              - {step: guess}
            template:
              image: debian:stable-slim
              command: [sh, -c, "echo $(cat guess) $(( 42 - $(cat guess) )) > score"]
            outputs: [score]

        # It waits for all, and finds their files as scores/<member>/score.
        - name: update
          after: [score]
          spec:
            members: {count: 1}
            inputs:
              - {step: score, members: All, to: scores}
            template:
              image: debian:stable-slim
              command:
                - sh
                - -c
                - |
                  for file in scores/*/score; do
                    read guess miss < "$file"
                    count=$((count + 1)) guesses=$((guesses + guess)) misses=$((misses + miss))
                  done
                  echo $(( (guesses + misses / 2) / count )) > estimate
                  echo "{\"miss\": $((misses / count))}" > "$STRETTO_SUMMARY"
            outputs: [estimate]

    - name: answer
      after: [search]
      when: "search.update.summary.miss < 4"
      spec:
        members: {count: 1}
        inputs:
          - {step: search.update}
        template:
          image: debian:stable-slim
          command: [sh, -c, 'echo "estimate = $(cat estimate)" > "$STRETTO_SUMMARY"']
