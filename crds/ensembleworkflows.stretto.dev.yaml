# Written by `make generate` from the models in operator/stretto/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ensembleworkflows.stretto.dev
spec:
  group: stretto.dev
  names:
    kind: EnsembleWorkflow
    plural: ensembleworkflows
    singular: ensembleworkflow
    shortNames:
    - ewf
    categories:
    - stretto
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Step
      type: string
      jsonPath: .status.current
    - name: Workers
      type: integer
      jsonPath: .status.workers
    - name: Forecast
      type: string
      jsonPath: .status.forecast.finishTime
    - name: Deadline
      type: string
      jsonPath: .status.deadline
    - name: Cost
      type: number
      jsonPath: .status.cost
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: Ensembles in order and in loops, to be finished by one deadline at the least cost.
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          kind:
            type: string
          spec:
            properties:
              steps:
                description: What to run. Steps that do not wait for each other run side by side. It cannot
                  change.
                items:
                  properties:
                    name:
                      description: What other steps, CEL and commands call it.
                      maxLength: 30
                      pattern: ^[a-z]([-_a-zA-Z0-9]*[a-zA-Z0-9])?$
                      type: string
                    after:
                      description: The steps beside it that must finish first. So must any whose outputs
                        it takes.
                      items:
                        maxLength: 30
                        pattern: ^[a-z]([-_a-zA-Z0-9]*[a-zA-Z0-9])?$
                        type: string
                      maxItems: 200
                      type: array
                    afterEach:
                      maxLength: 30
                      pattern: ^[a-z]([-_a-zA-Z0-9]*[a-zA-Z0-9])?$
                      type: string
                      description: 'A step beside it, of the same size: each member starts when its namesake
                        there succeeds.'
                    when:
                      maxLength: 1000
                      minLength: 1
                      type: string
                      description: CEL that is evaluated when the step is due. If it is false, the step
                        is skipped.
                    repeat:
                      properties:
                        times:
                          maximum: 10000
                          minimum: 1
                          type: integer
                          description: The most cycles. The deadline and the budget are shared out over
                            this many.
                        until:
                          maxLength: 1000
                          minLength: 1
                          type: string
                          description: CEL that is evaluated after each cycle, and ends the loop once
                            it is true.
                        endAfter:
                          maxLength: 30
                          pattern: ^[a-z]([-_a-zA-Z0-9]*[a-zA-Z0-9])?$
                          type: string
                          description: The step after which the last cycle ends. Once `until` is true,
                            one such cycle follows.
                      type: object
                      x-kubernetes-validations:
                      - message: must have times or until
                        rule: has(self.times) || has(self.until)
                      description: Run it, or its steps, in cycles.
                    spec:
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                      type: object
                      description: An EnsembleStage's spec. Its `inputs` and `members.table` may also
                        name a `step`.
                    steps:
                      items:
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                      maxItems: 200
                      minItems: 1
                      type: array
                      description: 'In place of `spec`: a group of steps, each with these same fields.'
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: must have exactly one of spec, steps
                    rule: '(has(dyn(self).spec) ? 1 : 0) + (has(dyn(self).steps) ? 1 : 0) == 1'
                maxItems: 200
                minItems: 1
                type: array
              store:
                properties:
                  volume:
                    properties:
                      claimName:
                        description: A PersistentVolumeClaim in the stage's namespace; ReadWriteMany if
                          workers are on several nodes.
                        maxLength: 253
                        minLength: 1
                        type: string
                    required:
                    - claimName
                    type: object
                    description: Keep files on a volume.
                  s3:
                    properties:
                      url:
                        description: The bucket and a path in it, like `s3://results/team`.
                        maxLength: 1024
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: must be like s3://bucket/prefix
                          rule: self.matches(r'^s3://[A-Za-z0-9][-A-Za-z0-9._]*(/|$)')
                      endpoint:
                        maxLength: 1024
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: must be like https://s3.example.org, with no user name or key in it
                          rule: self.matches(r'^https?://[^/@ ]+(/[^@ ]*)?$')
                        description: The server, if it is not Amazon's.
                      region:
                        maxLength: 64
                        pattern: ^[-a-zA-Z0-9_]+$
                        type: string
                        description: 'The bucket''s region. Absent: the pod''s `AWS_REGION`, or `us-east-1`.'
                      secretName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                        description: 'A Secret with the keys `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`,
                          and perhaps `AWS_SESSION_TOKEN`. Absent: the pod''s identity.'
                    required:
                    - url
                    type: object
                    description: Keep files in a bucket. Pools then need share no file system.
                type: object
                x-kubernetes-validations:
                - message: must have exactly one of volume, s3
                  rule: '(has(dyn(self).volume) ? 1 : 0) + (has(dyn(self).s3) ? 1 : 0) == 1'
                description: Where the outputs and logs of all steps are kept. It cannot change.
              deadline:
                maxLength: 40
                type: string
                x-kubernetes-validations:
                - message: must be a duration like 2h or 1h30m, or a time like 2027-01-05T12:00:00Z
                  rule: self.matches(r'^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s)|[0-9]{1,6}(\.[0-9]{1,9})?[mh]|[0-9]{1,4}(\.[0-9]{1,9})?d){1,5}$')
                    || (self.matches(r'^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[+-][0-9]{2}:[0-9]{2})$')
                    && timestamp(self) > timestamp(0))
                description: 'When the last step should be done: a duration from the workflow''s creation,
                  or an RFC 3339 time. With neither a deadline nor a budget, only free pools are used.'
              confidence:
                default: 0.95
                description: The least probability of meeting the deadline to plan for.
                maximum: 0.999
                minimum: 0.5
                type: number
              budget:
                minimum: 0
                type: number
                description: A hard cap on the cost of all steps, and of workers that wait between them.
              objective:
                default: Cheapest
                description: As a stage's, for the steps that name none.
                enum:
                - Cheapest
                - Fastest
                - Conserve
                type: string
              pools:
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 100
                minItems: 1
                type: array
                description: 'The WorkerPools of the steps that name none. Absent: all.'
              amendments:
                additionalProperties:
                  properties:
                    memory:
                      maxLength: 40
                      pattern: ^[0-9]{1,18}(\.[0-9]{1,9})?(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be more than zero
                        rule: 'type(self) == int ? self > 0 : self.matches(''[1-9]'')'
                      description: In place of the step's `template.memory`.
                    disk:
                      maxLength: 40
                      pattern: ^[0-9]{1,18}(\.[0-9]{1,9})?(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be more than zero
                        rule: 'type(self) == int ? self > 0 : self.matches(''[1-9]'')'
                      description: In place of its `template.disk`.
                    timeout:
                      maxLength: 40
                      pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s)|[0-9]{1,6}(\.[0-9]{1,9})?[mh]|[0-9]{1,4}(\.[0-9]{1,9})?d){1,5}$
                      type: string
                      x-kubernetes-validations:
                      - message: must be longer than zero
                        rule: self.matches('[1-9]')
                      description: In place of its `timeout`.
                    retries:
                      maximum: 100
                      minimum: 0
                      type: integer
                      description: In place of its `retries`.
                    quorum:
                      maxLength: 12
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be a number of members, or a share like 90%
                        rule: 'type(self) == int ? self > 0 : self.matches(''^(100([.]0+)?|[0-9]{1,2}([.][0-9]+)?)%$'')
                          && self.matches(''[1-9]'')'
                      description: In place of its `quorum`.
                    when:
                      maxLength: 1000
                      minLength: 1
                      type: string
                      description: In place of its `when`. The step may be a group.
                    until:
                      maxLength: 1000
                      minLength: 1
                      type: string
                      description: In place of its `repeat.until`. The step may be a group.
                  type: object
                description: What may change about a step, by its name. It holds from now on, in every
                  cycle.
                maxProperties: 200
                type: object
              keepCycles:
                default: 3
                description: How many of each step's EnsembleStages are kept. The store's files all stay.
                maximum: 1000
                minimum: 1
                type: integer
              suspend:
                default: false
                description: Stops running attempts and releases all workers. What has finished is kept,
                  and the deadline does not move.
                type: boolean
              rerun:
                exclusiveMaximum: true
                minimum: 0
                type: integer
                description: Raising it gives failed members their retries back, and reopens a workflow
                  that has failed, from the step that failed. A deadline that is a duration then starts
                  again.
                maximum: 2147483648
              ttlAfterFinished:
                maxLength: 40
                pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s)|[0-9]{1,6}(\.[0-9]{1,9})?[mh]|[0-9]{1,4}(\.[0-9]{1,9})?d){1,5}$
                type: string
                description: 'How long after its end the workflow is deleted. The store''s files stay.
                  Absent: never.'
            required:
            - steps
            type: object
            x-kubernetes-validations:
            - message: store defines the members' results, so it cannot change. Create a new workflow.
              rule: has(self.store) == has(oldSelf.store) && (!has(self.store) || self.store == oldSelf.store)
            - message: steps defines the members' results, so it cannot change. Create a new workflow.
              rule: has(self.steps) == has(oldSelf.steps) && (!has(self.steps) || self.steps == oldSelf.steps)
            description: What to run, in which order, by when, at most at what price.
          status:
            properties:
              observedGeneration:
                type: integer
                description: The generation of the spec that this status reflects.
              rerun:
                type: integer
                description: The highest `spec.rerun` that has been acted on.
              phase:
                enum:
                - Pending
                - Benchmarking
                - Running
                - Suspended
                - Succeeded
                - Failed
                type: string
                description: The workflow's state in one word.
              current:
                type: string
                description: The steps that are running or have failed, for people.
              steps:
                description: Each step that has a `spec`.
                items:
                  properties:
                    name:
                      description: The step's name, with those of the groups around it.
                      type: string
                    phase:
                      description: Its state in the current cycle.
                      enum:
                      - Pending
                      - Running
                      - Suspended
                      - Succeeded
                      - Failed
                      - Skipped
                      type: string
                    cycle:
                      type: integer
                      description: The current cycle of the innermost loop that it is in, from 0.
                    stage:
                      type: string
                      description: The EnsembleStage of its latest run.
                    members:
                      properties:
                        total:
                          description: All members, or those that `only` names.
                          type: integer
                        waiting:
                          description: Members that have yet to run, or to run again.
                          type: integer
                        running:
                          description: Members that are running, or whose outputs are being published.
                          type: integer
                        succeeded:
                          description: Members whose outputs are published.
                          type: integer
                        failed:
                          description: Members that have used up their retries.
                          type: integer
                        skipped:
                          type: integer
                          description: 'Under `members.min`: those for which there is no time or money,
                            as things stand.'
                      required:
                      - total
                      - waiting
                      - running
                      - succeeded
                      - failed
                      type: object
                      description: The members of that run.
                    runs:
                      default: 0
                      description: How many times it has succeeded.
                      type: integer
                    cost:
                      default: 0
                      description: The cost of all its runs.
                      type: number
                  required:
                  - name
                  - phase
                  type: object
                type: array
              workers:
                default: 0
                description: Workers now, those that wait for a step included.
                type: integer
              storePath:
                type: string
                description: The workflow's directory in the store. Each run of a step has a directory
                  in it.
              startTime:
                format: date-time
                type: string
                description: When the operator took the workflow up.
              completionTime:
                format: date-time
                type: string
                description: When the workflow succeeded or failed.
              deadline:
                format: date-time
                type: string
                description: The deadline, as a time.
              forecast:
                properties:
                  finishTime:
                    description: The median of the time at which the last member ends.
                    format: date-time
                    type: string
                  finishTimeBound:
                    description: The time by which it ends with probability `confidence`.
                    format: date-time
                    type: string
                  deadlineProbability:
                    type: number
                    description: The probability of meeting the deadline.
                  cost:
                    description: The expected cost of the whole stage.
                    type: number
                required:
                - finishTime
                - finishTimeBound
                - cost
                type: object
                description: How the workflow is expected to end if every step and cycle runs.
              cost:
                default: 0
                description: The cost so far.
                type: number
              pools:
                description: What each pool has done and cost.
                items:
                  properties:
                    name:
                      description: The WorkerPool.
                      type: string
                    workers:
                      description: The stage's workers there now, ready or not.
                      type: integer
                    succeeded:
                      description: Members that succeeded there.
                      type: integer
                    cost:
                      description: The cost there so far.
                      type: number
                  required:
                  - name
                  - workers
                  - succeeded
                  - cost
                  type: object
                type: array
              conditions:
                description: Those of a stage.
                items:
                  description: One aspect of an object's state.
                  properties:
                    type:
                      description: What the condition is about.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    message:
                      default: ''
                      description: The cause and the way out, for people.
                      type: string
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    observedGeneration:
                      type: integer
                      description: The generation of the spec that it describes.
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
            description: A summary of how it is going, written at most once a second.
        required:
        - spec
        type: object
    subresources:
      status: {}
