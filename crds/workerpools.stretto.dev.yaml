# Written by `make generate` from the models in operator/stretto/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workerpools.stretto.dev
spec:
  group: stretto.dev
  names:
    kind: WorkerPool
    plural: workerpools
    singular: workerpool
    shortNames:
    - wp
    - pool
    - pools
    categories:
    - stretto
  scope: Cluster
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Site
      type: string
      jsonPath: .spec.site
    - name: Workers
      type: integer
      jsonPath: .status.workers
    - name: Max
      type: integer
      jsonPath: .spec.maxWorkers
    - name: CPU
      type: string
      jsonPath: .spec.worker.cpu
    - name: Price
      type: number
      jsonPath: .spec.price.perWorkerHour
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Signals
      type: string
      jsonPath: .status.conditions[?(@.type=="SignalsHealthy")].reason
    schema:
      openAPIV3Schema:
        description: A kind of machine that Stretto may run workers on, and its price.
        properties:
          apiVersion:
            type: string
          metadata:
            type: object
          kind:
            type: string
          spec:
            properties:
              site:
                description: '`OnPrem` is a fixed set of nodes; `Cloud` has nodes made on demand by an
                  autoscaler.'
                enum:
                - OnPrem
                - Cloud
                type: string
              nodeSelector:
                additionalProperties:
                  type: string
                description: The labels of the pool's nodes.
                type: object
              tolerations:
                description: Tolerations for the taints of the pool's nodes.
                items:
                  description: A pod's toleration.
                  properties:
                    key:
                      type: string
                      description: 'The taint''s key; absent with `Exists`: every taint.'
                    operator:
                      enum:
                      - Equal
                      - Exists
                      type: string
                      description: How the value is matched; `Equal` if absent.
                    value:
                      type: string
                      description: The taint's value.
                    effect:
                      enum:
                      - NoSchedule
                      - PreferNoSchedule
                      - NoExecute
                      type: string
                      description: 'The taint''s effect; absent: any.'
                    tolerationSeconds:
                      type: integer
                      description: How long a worker stays on a node after a `NoExecute` taint appears.
                  type: object
                type: array
              worker:
                properties:
                  cpu:
                    description: Cores that the pod requests.
                    maxLength: 40
                    pattern: ^[0-9]{1,18}(\.[0-9]{1,9})?(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be more than zero
                      rule: 'type(self) == int ? self > 0 : self.matches(''[1-9]'')'
                  memory:
                    description: Memory that the pod requests and is limited to.
                    maxLength: 40
                    pattern: ^[0-9]{1,18}(\.[0-9]{1,9})?(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be more than zero
                      rule: 'type(self) == int ? self > 0 : self.matches(''[1-9]'')'
                  resources:
                    additionalProperties:
                      minimum: 1
                      type: integer
                    description: 'GPUs and other extended resources that the pod requests, like `nvidia.com/gpu:
                      4`.'
                    maxProperties: 16
                    type: object
                    x-kubernetes-validations:
                    - message: must name extended resources, like nvidia.com/gpu
                      rule: self.all(k, k.contains('/'))
                required:
                - cpu
                - memory
                type: object
                description: The size of one worker pod.
              maxWorkers:
                description: The most workers at once, over all stages together.
                maximum: 100000
                minimum: 0
                type: integer
              startupTime:
                default: 60s
                description: A first guess of the time from asking for a worker to its being ready; measured
                  from then on. Of a worker's wait for a node, at most twice this is billed.
                maxLength: 40
                pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s)|[0-9]{1,6}(\.[0-9]{1,9})?[mh]|[0-9]{1,4}(\.[0-9]{1,9})?d){1,5}$
                type: string
              price:
                properties:
                  perWorkerHour:
                    description: The price of one worker for one hour, in the currency that all pools
                      and budgets share.
                    minimum: 0
                    type: number
                  billingIncrement:
                    default: 1s
                    description: A worker's time is rounded up to a multiple of this.
                    maxLength: 40
                    pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s)|[0-9]{1,6}(\.[0-9]{1,9})?[mh]|[0-9]{1,4}(\.[0-9]{1,9})?d){1,5}$
                    type: string
                    x-kubernetes-validations:
                    - message: must be longer than zero
                      rule: self.matches('[1-9]')
                  minimumBilled:
                    default: 0s
                    description: The least time that a worker is billed for.
                    maxLength: 40
                    pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s)|[0-9]{1,6}(\.[0-9]{1,9})?[mh]|[0-9]{1,4}(\.[0-9]{1,9})?d){1,5}$
                    type: string
                required:
                - perWorkerHour
                type: object
                description: 'What a worker costs. Absent: the pool is free.'
              preemptible:
                default: false
                description: Whether workers may be taken away at any moment, as on spot machines.
                type: boolean
              maxWorkerLifetime:
                maxLength: 40
                pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s)|[0-9]{1,6}(\.[0-9]{1,9})?[mh]|[0-9]{1,4}(\.[0-9]{1,9})?d){1,5}$
                type: string
                x-kubernetes-validations:
                - message: must be longer than zero
                  rule: self.matches('[1-9]')
                description: The longest that a worker may live once it is ready.
              allocation:
                properties:
                  coreHours:
                    description: The grant's size. No worker runs once `status.coreHoursUsed` has reached
                      it.
                    minimum: 0
                    type: number
                required:
                - coreHours
                type: object
                description: A grant of core-hours that runs out.
              namespaceSelector:
                properties:
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that it must have.
                    maxProperties: 64
                    type: object
                  matchExpressions:
                    description: Conditions that its labels must meet.
                    items:
                      properties:
                        key:
                          description: The label.
                          maxLength: 317
                          minLength: 1
                          type: string
                        operator:
                          description: How it is matched.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: For `In` and `NotIn`.
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 1000
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: In and NotIn need values, and Exists and DoesNotExist take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values)
                          > 0)
                    maxItems: 64
                    type: array
                type: object
                description: 'The namespaces whose stages may use the pool, by their labels. Absent: all.'
              localQueueName:
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
                description: A LocalQueue of Kueue's, in each stage's namespace. Workers wait for its
                  admission, and are billed only from then.
              urgency:
                properties:
                  High:
                    properties:
                      priorityClassName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                        description: 'The PriorityClass of its workers'' pods. Absent: it goes first among
                          stages only.'
                      namespaceSelector:
                        properties:
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: Labels that it must have.
                            maxProperties: 64
                            type: object
                          matchExpressions:
                            description: Conditions that its labels must meet.
                            items:
                              properties:
                                key:
                                  description: The label.
                                  maxLength: 317
                                  minLength: 1
                                  type: string
                                operator:
                                  description: How it is matched.
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  type: string
                                values:
                                  description: For `In` and `NotIn`.
                                  items:
                                    maxLength: 63
                                    type: string
                                  maxItems: 1000
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                              x-kubernetes-validations:
                              - message: In and NotIn need values, and Exists and DoesNotExist take none
                                rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values)
                                  > 0)
                            maxItems: 64
                            type: array
                        type: object
                        description: 'The namespaces that may use the level, by their labels. Absent:
                          all.'
                    type: object
                    description: 'Next to run: first to any worker that comes free. Its PriorityClass
                      should have `preemptionPolicy: Never`.'
                  Critical:
                    properties:
                      priorityClassName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                        description: 'The PriorityClass of its workers'' pods. Absent: it goes first among
                          stages only.'
                      namespaceSelector:
                        properties:
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: Labels that it must have.
                            maxProperties: 64
                            type: object
                          matchExpressions:
                            description: Conditions that its labels must meet.
                            items:
                              properties:
                                key:
                                  description: The label.
                                  maxLength: 317
                                  minLength: 1
                                  type: string
                                operator:
                                  description: How it is matched.
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  type: string
                                values:
                                  description: For `In` and `NotIn`.
                                  items:
                                    maxLength: 63
                                    type: string
                                  maxItems: 1000
                                  type: array
                              required:
                              - key
                              - operator
                              type: object
                              x-kubernetes-validations:
                              - message: In and NotIn need values, and Exists and DoesNotExist take none
                                rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values)
                                  > 0)
                            maxItems: 64
                            type: array
                        type: object
                        description: 'The namespaces that may use the level, by their labels. Absent:
                          all.'
                    type: object
                    description: Also makes the workers of less urgent stages save their checkpoints and
                      yield.
                type: object
                description: Who may jump the queue, and how. A level that is absent is open to nobody.
              prewarm:
                properties:
                  maxCostPerDay:
                    description: A hard cap on what placeholders cost in any 24 hours. No stage's budget
                      pays for them.
                    minimum: 0
                    type: number
                  worth:
                    default: 2
                    description: For how many seconds a node may be expected to idle, to save one second
                      of waiting.
                    exclusiveMinimum: true
                    maximum: 10000
                    type: number
                    minimum: 0
                  priorityClassName:
                    default: stretto-placeholder
                    description: The PriorityClass of placeholders, which must be below that of any worker.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - maxCostPerDay
                type: object
                description: Holds nodes ready, with the image pulled, for the stages that are expected.
              topologyKey:
                maxLength: 317
                pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$
                type: string
                description: A node label, such as the zone's, of which the workers of one member have
                  the same value.
              signals:
                properties:
                  price:
                    maxLength: 4096
                    minLength: 1
                    type: string
                    description: The current price of one worker for one hour. The pool must declare a
                      `price` too.
                  capacity:
                    maxLength: 4096
                    minLength: 1
                    type: string
                    description: How many more workers could be had now.
                  speed:
                    maxLength: 4096
                    minLength: 1
                    type: string
                    description: The speed of the pool's workers, where 1 is normal.
                  startup:
                    maxLength: 4096
                    minLength: 1
                    type: string
                    description: The seconds until a new worker would be ready.
                type: object
                description: PromQL queries, each of which gives one number. Plans follow them as they
                  change.
            required:
            - site
            - worker
            - maxWorkers
            type: object
            x-kubernetes-validations:
            - message: signals.price needs a price.perWorkerHour above 0, to fall back on when it cannot
                be read
              rule: '!has(self.signals) || !has(self.signals.price) || (has(self.price) && self.price.perWorkerHour
                > 0.0)'
            description: What the pool offers. An administrator writes it.
          status:
            properties:
              workers:
                default: 0
                description: Workers now, over all stages.
                type: integer
              coreHoursUsed:
                default: 0
                description: Core-hours of all workers that have ended.
                type: number
              startup:
                description: How long recent workers took to become ready.
                properties:
                  samples:
                    description: How many measurements it rests on.
                    minimum: 1
                    type: integer
                  medianSeconds:
                    description: Their geometric mean.
                    exclusiveMinimum: true
                    type: number
                    minimum: 0
                  sigma:
                    description: The standard deviation of their logarithms.
                    minimum: 0
                    type: number
                required:
                - samples
                - medianSeconds
                - sigma
                type: object
              losses:
                properties:
                  workersLost:
                    default: 0
                    description: Workers that were taken away.
                    type: number
                  workerHours:
                    default: 0
                    description: The worker time over which they were.
                    type: number
                type: object
                description: How often recent workers were lost.
              runtimes:
                description: How long members of the most recent programs took here.
                items:
                  properties:
                    samples:
                      description: How many measurements it rests on.
                      minimum: 1
                      type: integer
                    medianSeconds:
                      description: Their geometric mean.
                      exclusiveMinimum: true
                      type: number
                      minimum: 0
                    sigma:
                      description: The standard deviation of their logarithms.
                      minimum: 0
                      type: number
                    program:
                      description: A hash of the namespace and the stage's template and inputs.
                      type: string
                    lastSeen:
                      description: When a stage last ran it here.
                      format: date-time
                      type: string
                  required:
                  - samples
                  - medianSeconds
                  - sigma
                  - program
                  - lastSeen
                  type: object
                type: array
              tunings:
                items:
                  properties:
                    key:
                      description: A hash of the namespace, and of the stage's name or the workflow's
                        step.
                      type: string
                    times:
                      additionalProperties:
                        type: number
                      description: 'By a hash of each of the best candidates: its time for a member, in
                        seconds.'
                      type: object
                    lastSeen:
                      description: When they were measured.
                      format: date-time
                      type: string
                  required:
                  - key
                  - times
                  - lastSeen
                  type: object
                type: array
                description: What the most recent stages with `tuning` found here.
              waits:
                items:
                  properties:
                    urgency:
                      description: The level at which the workers were asked for.
                      enum:
                      - Normal
                      - High
                      - Critical
                      type: string
                    full:
                      description: Whether other stages had to make room first.
                      type: boolean
                    samples:
                      description: How many waits are remembered.
                      type: integer
                    boundSeconds:
                      type: number
                      description: 'The 95% bound on the wait of the newest request. Absent: too little
                        history.'
                    quantile:
                      description: The quantile that has lately been needed for the bound to hold 95%
                        of the time.
                      exclusiveMaximum: true
                      exclusiveMinimum: true
                      type: number
                      minimum: 0
                      maximum: 1
                    history:
                      description: The newest waits, packed.
                      type: string
                  required:
                  - urgency
                  - full
                  - samples
                  - quantile
                  - history
                  type: object
                type: array
                description: How long recent workers were waited for, at each urgency.
              phases:
                items:
                  properties:
                    program:
                      description: As in `runtimes`.
                      type: string
                    lastSeen:
                      description: When a stage last ran it here.
                      format: date-time
                      type: string
                    runs:
                      description: How long a sample of members took to fetch, run and store, packed,
                        for each recent run.
                      items:
                        type: string
                      type: array
                  required:
                  - program
                  - lastSeen
                  - runs
                  type: object
                type: array
                description: How long members of the most recent programs took to fetch, run and store.
              prewarm:
                properties:
                  hits:
                    default: 0
                    description: Times that the expected stage came, and took nodes that were held.
                    type: integer
                  misses:
                    default: 0
                    description: Times that it did not.
                    type: integer
                  secondsSaved:
                    default: 0
                    description: How much sooner those stages had workers, in all.
                    type: number
                  cost:
                    default: 0
                    description: Of all placeholders that have ended.
                    type: number
                  wasted:
                    default: 0
                    description: The part of that whose nodes the expected stage did not take.
                    type: number
                  costLastDay:
                    default: 0
                    description: What counts against `maxCostPerDay`, with what is set aside for `held`.
                    type: number
                  next:
                    properties:
                      namespace:
                        description: Who is expected to submit.
                        type: string
                      kind:
                        description: What, as a hash of the image and the command without their numbers.
                        type: string
                      workers:
                        description: The nodes to hold.
                        type: integer
                      startTime:
                        description: When they are asked for.
                        format: date-time
                        type: string
                      endTime:
                        description: When they are given up.
                        format: date-time
                        type: string
                    required:
                    - namespace
                    - kind
                    - workers
                    - startTime
                    - endTime
                    type: object
                    description: The next stage that is worth holding nodes for.
                  held:
                    description: The nodes that are held now.
                    items:
                      properties:
                        namespace:
                          description: Who is expected to submit.
                          type: string
                        kind:
                          description: What, as a hash of the image and the command without their numbers.
                          type: string
                        workers:
                          description: The nodes to hold.
                          type: integer
                        startTime:
                          description: When they are asked for.
                          format: date-time
                          type: string
                        endTime:
                          description: When they are given up.
                          format: date-time
                          type: string
                        placeholders:
                          description: The pods that may still exist.
                          items:
                            type: string
                          type: array
                        wanted:
                          description: Those of them that no worker has taken.
                          items:
                            type: string
                          type: array
                        price:
                          description: Of each, for an hour.
                          type: number
                        hit:
                          description: Whether the stage has come.
                          type: boolean
                      required:
                      - namespace
                      - kind
                      - workers
                      - startTime
                      - endTime
                      - placeholders
                      - wanted
                      - price
                      - hit
                      type: object
                    type: array
                  spending:
                    description: The last day's, by the hour.
                    items:
                      properties:
                        hour:
                          description: The hour's start.
                          format: date-time
                          type: string
                        cost:
                          description: Of the placeholders that ended in it.
                          type: number
                      required:
                      - hour
                      - cost
                      type: object
                    type: array
                  habits:
                    description: Recent submissions.
                    items:
                      properties:
                        namespace:
                          description: Who.
                          type: string
                        submissions:
                          description: The time, kind, length and first workers of each.
                          type: string
                      required:
                      - namespace
                      - submissions
                      type: object
                    type: array
                  kinds:
                    description: What was submitted.
                    items:
                      properties:
                        kind:
                          description: As in `next`.
                          type: string
                        image:
                          description: What its placeholders pull.
                          type: string
                        pullSecrets:
                          description: The names of the Secrets with which they do.
                          items:
                            type: string
                          type: array
                      required:
                      - kind
                      - image
                      type: object
                    type: array
                type: object
                description: What prewarming has saved and cost, and what it expects.
              agentImage:
                type: string
                description: The operator's image, with which the `stretto` command reaches a store.
              operators:
                additionalProperties:
                  properties:
                    namespaces:
                      items:
                        type: string
                      type: array
                      description: 'Those that it serves. Absent: all.'
                    since:
                      description: When it began to serve them. Of two that serve one namespace, the later
                        stops.
                      format: date-time
                      type: string
                    serial:
                      description: It rises at each of its writes, which shows that it is alive.
                      minimum: 0
                      type: integer
                    workers:
                      default: 0
                      description: Its workers now.
                      type: integer
                    reserved:
                      default: 0
                      description: The most that it may have. No other operator uses this part of `maxWorkers`.
                      type: integer
                    demands:
                      description: What its stages want. Past 32, the last are summed.
                      items:
                        properties:
                          namespace:
                            description: Whose stage it is.
                            type: string
                          urgency:
                            description: The level at which it asks.
                            enum:
                            - Normal
                            - High
                            - Critical
                            type: string
                          due:
                            format: date-time
                            type: string
                            description: 'What it ranks by: its deadline, or a day after `since`. Absent:
                              it takes what is left.'
                          since:
                            description: When the stage was opened.
                            format: date-time
                            type: string
                          workers:
                            description: Those that it has and those that it wants.
                            minimum: 1
                            type: integer
                          unit:
                            description: Fewer than this are of no use to it.
                            minimum: 1
                            type: integer
                          measured:
                            description: Whether it can be planned without a worker.
                            type: boolean
                        required:
                        - namespace
                        - urgency
                        - since
                        - workers
                        - unit
                        - measured
                        type: object
                      type: array
                    coreHoursGranted:
                      default: 0
                      description: The core-hours that its workers and placeholders have been promised.
                      type: number
                    coreHoursReserved:
                      default: 0
                      description: The most that it may promise. No other operator uses this part of the
                        allocation.
                      type: number
                    drawsCoreHours:
                      default: false
                      description: Whether it wants a part of the allocation.
                      type: boolean
                    stopped:
                      default: false
                      description: Whether it has shut down.
                      type: boolean
                    gone:
                      default: false
                      description: An administrator sets this once the operator and its pods are gone
                        for good. The others then remove the entry, and add `coreHoursGranted` to what
                        has been used.
                      type: boolean
                  required:
                  - since
                  - serial
                  type: object
                type: object
                description: What each operator that serves only some namespaces holds and wants, by its
                  name.
              signals:
                description: Each signal's value, its age, and the error of its forecasts.
                items:
                  properties:
                    name:
                      description: Which signal it is.
                      enum:
                      - price
                      - capacity
                      - speed
                      - startup
                      type: string
                    state:
                      description: '`Live`: it is being read. `Held`: it is not, and the last good value
                        stands for a while. `Declared`: the pool''s spec and Stretto''s own measurements
                        are used in its place.'
                      enum:
                      - Live
                      - Held
                      - Declared
                      type: string
                    value:
                      type: number
                      description: The last good value.
                    readTime:
                      format: date-time
                      type: string
                      description: When that was read.
                    ageSeconds:
                      type: integer
                      description: How long ago that was.
                    forecast:
                      type: number
                      description: The value that plans count on.
                    forecaster:
                      type: string
                      description: The method that has been best so far.
                    error:
                      type: number
                      description: How far that method's forecasts have been off, as a share of the value.
                    reason:
                      type: string
                      description: Why it is not live, as one word for programs.
                    message:
                      type: string
                      description: Why it is not live, in Prometheus's own words if it refused the query.
                  required:
                  - name
                  - state
                  type: object
                type: array
              conditions:
                description: '`SignalsHealthy`, `UrgencyOffered` and `Prewarming`, for a pool that has
                  those fields; and `OperatorsHealthy`, for one that has several operators.'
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
            description: What stages have seen of the pool.
        required:
        - spec
        type: object
    subresources:
      status: {}
