# Written by `make generate` from the models in operator/stretto/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ensemblestages.stretto.dev
spec:
  group: stretto.dev
  names:
    kind: EnsembleStage
    plural: ensemblestages
    singular: ensemblestage
    shortNames:
    - ens
    - stage
    - stages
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
    - name: Done
      type: integer
      jsonPath: .status.members.succeeded
    - name: Members
      type: integer
      jsonPath: .status.members.total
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
        description: An ensemble of simulations, to be finished by a deadline at the least cost.
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          kind:
            type: string
          spec:
            properties:
              members:
                properties:
                  count:
                    description: How many members to run.
                    maximum: 1000000
                    minimum: 1
                    type: integer
                  seed:
                    default: 0
                    description: Each member's `STRETTO_SEED` is derived from this and the member's index.
                    exclusiveMaximum: true
                    minimum: 0
                    type: integer
                    maximum: 9007199254740992
                  weights:
                    items:
                      exclusiveMinimum: true
                      type: number
                      minimum: 0
                    maxItems: 1000000
                    type: array
                    description: A rough guess of each member's relative work. Long members start first.
                required:
                - count
                type: object
                x-kubernetes-validations:
                - message: weights must have one entry for each member
                  rule: '!has(self.weights) || size(self.weights) == self.count'
                description: The ensemble. It cannot change.
              template:
                properties:
                  image:
                    description: The image that holds the program. It needs nothing of Stretto's.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  command:
                    description: 'The program and its arguments. No shell is involved: an argument stays
                      one argument.'
                    items:
                      type: string
                    maxItems: 1024
                    minItems: 1
                    type: array
                  env:
                    additionalProperties:
                      type: string
                    description: Environment variables for each member.
                    maxProperties: 1024
                    type: object
                  cores:
                    minimum: 1
                    type: integer
                    description: 'Cores for each member; a worker runs as many members at once as fit.
                      Absent: a whole worker.'
                  memory:
                    maxLength: 40
                    pattern: ^[0-9]{1,18}(\.[0-9]{1,9})?(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be more than zero
                      rule: 'type(self) == int ? self > 0 : self.matches(''[1-9]'')'
                    description: Memory for each member. It limits how many share a worker.
                  mpi:
                    properties:
                      threadsPerRank:
                        default: 1
                        description: Threads of each rank. A member has `cores` / `threadsPerRank` ranks.
                        minimum: 1
                        type: integer
                      args:
                        description: More arguments for `mpiexec`.
                        items:
                          type: string
                        maxItems: 256
                        type: array
                    type: object
                    description: If present, even as `{}`, the command runs as ranks under the image's
                      `mpiexec`.
                required:
                - image
                - command
                type: object
                x-kubernetes-validations:
                - message: image defines the members' results, so it cannot change. Create a new stage.
                  rule: has(self.image) == has(oldSelf.image) && (!has(self.image) || self.image == oldSelf.image)
                - message: command defines the members' results, so it cannot change. Create a new stage.
                  rule: has(self.command) == has(oldSelf.command) && (!has(self.command) || self.command
                    == oldSelf.command)
                - message: env defines the members' results, so it cannot change. Create a new stage.
                  rule: has(self.env) == has(oldSelf.env) && (!has(self.env) || self.env == oldSelf.env)
                - message: cores defines the members' results, so it cannot change. Create a new stage.
                  rule: has(self.cores) == has(oldSelf.cores) && (!has(self.cores) || self.cores == oldSelf.cores)
                - message: mpi defines the members' results, so it cannot change. Create a new stage.
                  rule: has(self.mpi) == has(oldSelf.mpi) && (!has(self.mpi) || self.mpi == oldSelf.mpi)
                - message: cores must be a multiple of mpi.threadsPerRank
                  rule: '!has(self.cores) || !has(self.mpi) || self.cores % self.mpi.threadsPerRank ==
                    0'
                description: What each member runs. Only its `memory` can change.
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
                    description: Keep outputs on a volume.
                required:
                - volume
                type: object
                description: 'Where outputs and logs are kept; absent: nowhere. It cannot change.'
              outputs:
                description: Patterns of the files that a member must write, or it has failed. These files
                  are kept. It cannot change.
                items:
                  maxLength: 1024
                  minLength: 1
                  type: string
                  x-kubernetes-validations:
                  - message: 'must stay inside the member''s working directory: no leading / and no ..'
                    rule: '!self.matches(''^/|(^|/)[.][.](/|$)'')'
                maxItems: 256
                type: array
              deadline:
                maxLength: 40
                type: string
                x-kubernetes-validations:
                - message: must be a duration like 2h or 1h30m, or a time like 2027-01-05T12:00:00Z
                  rule: self.matches(r'^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s)|[0-9]{1,6}(\.[0-9]{1,9})?[mh]|[0-9]{1,4}(\.[0-9]{1,9})?d){1,5}$')
                    || (self.matches(r'^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[+-][0-9]{2}:[0-9]{2})$')
                    && timestamp(self) > timestamp(0))
                description: 'When all members should be done: a duration from the stage''s creation,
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
                description: A hard cap on the cost, in the pools' currency. It outranks the deadline.
              objective:
                default: Cheapest
                description: '`Cheapest` meets the deadline at the least cost. `Fastest` finishes as soon
                  as the budget allows. `Conserve` meets the deadline on as little of the pools'' allocations
                  as the budget allows.'
                enum:
                - Cheapest
                - Fastest
                - Conserve
                type: string
              whenLate:
                default: Continue
                description: What happens if members remain at the deadline.
                enum:
                - Continue
                - Fail
                type: string
              pools:
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 100
                minItems: 1
                type: array
                description: 'The WorkerPools to choose from, in any order. Absent: all.'
              benchmark:
                properties:
                  fraction:
                    default: 0.05
                    description: The share of a member's work that a benchmark does, given to it as `STRETTO_FRACTION`.
                    exclusiveMinimum: true
                    maximum: 1
                    type: number
                    minimum: 0
                  command:
                    items:
                      type: string
                    maxItems: 1024
                    minItems: 1
                    type: array
                    description: What a benchmark runs, if not the template's command.
                type: object
                description: 'Allows short runs that measure pools and members. Absent: the first members
                  do that.'
              retries:
                default: 2
                description: Further attempts after a member's own failure. A lost worker costs none.
                maximum: 100
                minimum: 0
                type: integer
              maxRunning:
                minimum: 1
                type: integer
                description: The most attempts at once, as when licences are few.
              suspend:
                default: false
                description: Stops running attempts and releases all workers. Finished members are kept,
                  and the deadline does not move.
                type: boolean
            required:
            - members
            - template
            type: object
            x-kubernetes-validations:
            - message: members defines the members' results, so it cannot change. Create a new stage.
              rule: has(self.members) == has(oldSelf.members) && (!has(self.members) || self.members ==
                oldSelf.members)
            - message: outputs defines the members' results, so it cannot change. Create a new stage.
              rule: has(self.outputs) == has(oldSelf.outputs) && (!has(self.outputs) || self.outputs ==
                oldSelf.outputs)
            - message: store defines the members' results, so it cannot change. Create a new stage.
              rule: has(self.store) == has(oldSelf.store) && (!has(self.store) || self.store == oldSelf.store)
            description: What to run, by when, at most at what price.
          status:
            properties:
              observedGeneration:
                type: integer
                description: The generation of the spec that this status reflects.
              phase:
                enum:
                - Pending
                - Benchmarking
                - Running
                - Suspended
                - Succeeded
                - Failed
                type: string
                description: The stage's state in one word.
              members:
                properties:
                  total:
                    description: All members.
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
                required:
                - total
                - waiting
                - running
                - succeeded
                - failed
                type: object
                description: Members by state.
              workers:
                default: 0
                description: Workers now, over all pools.
                type: integer
              failures:
                description: The first few members that failed.
                items:
                  properties:
                    member:
                      description: The member's index.
                      type: integer
                    reason:
                      description: '`ExitCode`, `MissingOutput`, `CannotStart`, `BadInput`, `OutOfMemory`,
                        `Timeout` or `StoreError`.'
                      type: string
                    exitCode:
                      type: integer
                      description: The command's exit code.
                    message:
                      default: ''
                      description: What went wrong, with the end of the member's standard error.
                      type: string
                  required:
                  - member
                  - reason
                  type: object
                type: array
              storePath:
                type: string
                description: The stage's directory in the store. It is new for each stage, even under
                  an old name.
              startTime:
                format: date-time
                type: string
                description: When the operator took the stage up.
              completionTime:
                format: date-time
                type: string
                description: When the stage succeeded or failed.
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
                description: How the stage is expected to end, from the first estimate on.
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
                description: '`Complete`, `Failed`, `DeadlineAtRisk`, `DeadlineMet`, `BudgetExhausted`,
                  `Reconciling` and `Stalled`.'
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
