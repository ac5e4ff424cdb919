{{- if .Values.crds.install }}
# Written by `make generate` from the models in operator/stretto/api. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ensemblestages.stretto.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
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
                    maximum: 1000000
                    minimum: 1
                    type: integer
                    description: 'How many members to run. Beside `grid`, `list` or `table`: how many
                      for each row.'
                  grid:
                    additionalProperties:
                      items:
                        x-kubernetes-preserve-unknown-fields: true
                      minItems: 1
                      type: array
                    minProperties: 1
                    type: object
                    description: Each parameter's values; every combination is a row. Names sort alphabetically,
                      and the last varies fastest.
                  list:
                    items:
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                      type: object
                    maxItems: 100000
                    minItems: 1
                    type: array
                    description: Rows, each with a value for the same parameters.
                  table:
                    properties:
                      configMap:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                        description: A ConfigMap that holds the table.
                      key:
                        maxLength: 253
                        minLength: 1
                        type: string
                        description: The table's key in the ConfigMap. It may be left out if there is
                          only one.
                      path:
                        maxLength: 1024
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: 'must be a path inside the store: no leading / and no ..'
                          rule: '!self.matches(r''^/|(^|/)[.][.](/|$)'')'
                        description: A file in the store, of up to 64 MiB.
                      local:
                        maxLength: 4096
                        minLength: 1
                        type: string
                        description: A file beside the manifest. `stretto submit` uploads it, and puts
                          a `path` here.
                      sheet:
                        maxLength: 253
                        minLength: 1
                        type: string
                        description: The sheet of an xlsx file, if not the first.
                      decimal:
                        enum:
                        - Point
                        - Comma
                        type: string
                        description: The decimal mark, for a table that leaves it in doubt, as with `1,234`.
                    type: object
                    x-kubernetes-validations:
                    - message: must have exactly one of configMap, path, local
                      rule: '(has(dyn(self).configMap) ? 1 : 0) + (has(dyn(self).path) ? 1 : 0) + (has(dyn(self).local)
                        ? 1 : 0) == 1'
                    - message: local files have to be uploaded first. Use stretto submit -f in place of
                        kubectl apply.
                      rule: '!has(self.local)'
                    - message: key goes with configMap
                      rule: '!has(self.key) || has(self.configMap)'
                    description: Rows from a CSV, TSV or xlsx file. It is read once, when the stage starts.
                  sample:
                    additionalProperties:
                      properties:
                        uniform:
                          properties:
                            min:
                              description: The lowest value.
                              type: number
                            max:
                              description: The highest value.
                              type: number
                          required:
                          - min
                          - max
                          type: object
                          x-kubernetes-validations:
                          - message: min must be less than max
                            rule: self.min < self.max
                          description: Every value in an interval is as likely.
                        logUniform:
                          properties:
                            min:
                              description: The lowest value.
                              type: number
                            max:
                              description: The highest value.
                              type: number
                          required:
                          - min
                          - max
                          type: object
                          x-kubernetes-validations:
                          - message: min must be less than max
                            rule: self.min < self.max
                          description: Every order of magnitude in an interval is as likely.
                        normal:
                          properties:
                            mean:
                              description: The mean.
                              type: number
                            std:
                              description: The standard deviation.
                              exclusiveMinimum: true
                              type: number
                              minimum: 0
                          required:
                          - mean
                          - std
                          type: object
                          description: A normal distribution.
                        logNormal:
                          properties:
                            median:
                              description: The median of the values.
                              exclusiveMinimum: true
                              type: number
                              minimum: 0
                            sigma:
                              description: The standard deviation of their natural logarithms.
                              exclusiveMinimum: true
                              maximum: 50
                              type: number
                              minimum: 0
                          required:
                          - median
                          - sigma
                          type: object
                          description: A log-normal distribution.
                        triangular:
                          properties:
                            min:
                              description: The lowest value.
                              type: number
                            max:
                              description: The highest value.
                              type: number
                            mode:
                              description: The most likely value.
                              type: number
                          required:
                          - min
                          - max
                          - mode
                          type: object
                          x-kubernetes-validations:
                          - message: min must be less than max
                            rule: self.min < self.max
                          - message: mode must lie from min to max
                            rule: self.min <= self.mode && self.mode <= self.max
                          description: A triangular distribution.
                        choice:
                          items:
                            x-kubernetes-preserve-unknown-fields: true
                          maxItems: 1000
                          minItems: 1
                          type: array
                          description: One of these values, each as likely.
                      type: object
                      x-kubernetes-validations:
                      - message: must have exactly one of uniform, logUniform, normal, logNormal, triangular,
                          choice
                        rule: '(has(dyn(self).uniform) ? 1 : 0) + (has(dyn(self).logUniform) ? 1 : 0)
                          + (has(dyn(self).normal) ? 1 : 0) + (has(dyn(self).logNormal) ? 1 : 0) + (has(dyn(self).triangular)
                          ? 1 : 0) + (has(dyn(self).choice) ? 1 : 0) == 1'
                      - message: logUniform.min must be more than 0
                        rule: '!has(self.logUniform) || self.logUniform.min > 0.0'
                    description: Parameters that are drawn for each member.
                    maxProperties: 1000
                    type: object
                  sampling:
                    enum:
                    - Random
                    - LatinHypercube
                    type: string
                    description: '`LatinHypercube` cuts each distribution into as many equally likely
                      slices as there are members, and draws once from each. Absent: `Random`.'
                  seed:
                    default: 0
                    description: Each member's `STRETTO_SEED` and samples are derived from this and the
                      member's index.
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
                  weightBy:
                    maxLength: 253
                    minLength: 1
                    type: string
                    description: A parameter whose values serve as `weights`.
                  only:
                    maxLength: 65536
                    pattern: ^ *[0-9]{1,7} *(- *[0-9]{1,7} *)?(, *[0-9]{1,7} *(- *[0-9]{1,7} *)?)*$
                    type: string
                    description: Run just these members, like `"3,17-20"`. They keep their indexes, seeds
                      and samples.
                  required:
                    maxLength: 65536
                    pattern: ^ *[0-9]{1,7} *(- *[0-9]{1,7} *)?(, *[0-9]{1,7} *(- *[0-9]{1,7} *)?)*$
                    type: string
                    description: Members without which there is no quorum. They start first.
                  min:
                    maximum: 1000000
                    minimum: 1
                    type: integer
                    description: 'If the deadline and the budget do not allow for all members, as many
                      run as they do allow for, drawn at random, and at least this many. Absent: all run.'
                type: object
                x-kubernetes-validations:
                - message: must have at most one of grid, list, table
                  rule: '(has(dyn(self).grid) ? 1 : 0) + (has(dyn(self).list) ? 1 : 0) + (has(dyn(self).table)
                    ? 1 : 0) <= 1'
                - message: must have at most one of weights, weightBy
                  rule: '(has(dyn(self).weights) ? 1 : 0) + (has(dyn(self).weightBy) ? 1 : 0) <= 1'
                - message: must have count, grid, list or table
                  rule: '(has(dyn(self).count) ? 1 : 0) + (has(dyn(self).grid) ? 1 : 0) + (has(dyn(self).list)
                    ? 1 : 0) + (has(dyn(self).table) ? 1 : 0) > 0'
                - message: weights must have one entry for each member
                  rule: '!has(self.weights) || !has(self.count) || (has(dyn(self).grid) ? 1 : 0) + (has(dyn(self).list)
                    ? 1 : 0) + (has(dyn(self).table) ? 1 : 0) > 0 || size(self.weights) == self.count'
                description: The ensemble. It cannot change.
              template:
                properties:
                  image:
                    description: The image that holds the program. It needs nothing of Stretto's.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  command:
                    description: 'The program and its arguments, which may hold `{{ "{{" }} names }}`. No shell
                      is involved: an argument stays one argument.'
                    items:
                      type: string
                    maxItems: 1024
                    minItems: 1
                    type: array
                  setup:
                    description: Commands that run before `command`, once and not as ranks, in the same
                      directory. If one fails, the member has failed.
                    items:
                      items:
                        type: string
                      maxItems: 1024
                      minItems: 1
                      type: array
                    maxItems: 32
                    type: array
                  finish:
                    description: Commands that run likewise after `command` has succeeded.
                    items:
                      items:
                        type: string
                      maxItems: 1024
                      minItems: 1
                      type: array
                    maxItems: 32
                    type: array
                  env:
                    additionalProperties:
                      type: string
                    description: Environment variables for each member. Their values may hold `{{ "{{" }} names
                      }}`.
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
                    description: Memory for each member. It limits how many share a worker, and a member
                      that takes more fails with `OutOfMemory`.
                  disk:
                    maxLength: 40
                    pattern: ^[0-9]{1,18}(\.[0-9]{1,9})?(m|k|M|G|T|P|Ki|Mi|Gi|Ti|Pi)?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be more than zero
                      rule: 'type(self) == int ? self > 0 : self.matches(''[1-9]'')'
                    description: Room for each member's working directory. A member that takes more fails
                      with `OutOfDisk`.
                  resources:
                    additionalProperties:
                      minimum: 1
                      type: integer
                    description: 'GPUs and the like for each member, of those in a pool''s `worker.resources`.
                      Absent: they are shared out evenly.'
                    maxProperties: 16
                    type: object
                    x-kubernetes-validations:
                    - message: must name extended resources, like nvidia.com/gpu
                      rule: self.all(k, k.contains('/'))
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
                      spanWorkers:
                        type: boolean
                        description: If true, a member with more cores than a worker has runs over several
                          workers of a pool.
                    type: object
                    description: If present, even as `{}`, the command runs as ranks under the image's
                      `mpiexec`.
                  podTemplate:
                    properties:
                      labels:
                        additionalProperties:
                          type: string
                        description: More labels for the pod.
                        maxProperties: 64
                        type: object
                      annotations:
                        additionalProperties:
                          type: string
                        description: More annotations for the pod.
                        maxProperties: 64
                        type: object
                      serviceAccountName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                        description: The pod's service account, which may be its identity at S3.
                      imagePullSecrets:
                        description: Secrets with which to pull the image.
                        items:
                          properties:
                            name:
                              description: The Secret.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 16
                        type: array
                      imagePullPolicy:
                        enum:
                        - Always
                        - IfNotPresent
                        - Never
                        type: string
                        description: When to pull the image.
                      runtimeClassName:
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                        description: The pod's RuntimeClass, which some clusters need for GPUs.
                      terminationGracePeriodSeconds:
                        maximum: 3600
                        minimum: 4
                        type: integer
                        description: The time from an eviction's notice to the pod's end, if not 30. Members
                          have the first half to write a checkpoint, and the rest is for copying it.
                      securityContext:
                        properties:
                          runAsUser:
                            exclusiveMaximum: true
                            minimum: 1
                            type: integer
                            description: The user, if not 65532. It cannot be root.
                            maximum: 2147483648
                          runAsGroup:
                            exclusiveMaximum: true
                            minimum: 1
                            type: integer
                            description: The group, if not 65532.
                            maximum: 2147483648
                          fsGroup:
                            exclusiveMaximum: true
                            minimum: 1
                            type: integer
                            description: The group that owns volumes, if not 65532.
                            maximum: 2147483648
                          supplementalGroups:
                            items:
                              exclusiveMaximum: true
                              minimum: 1
                              type: integer
                              maximum: 2147483648
                            maxItems: 64
                            type: array
                            description: More groups.
                        type: object
                        description: Who the pod runs as.
                      volumes:
                        description: Volumes, as in a pod, of the kinds that the restricted Pod Security
                          level allows.
                        items:
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                          type: object
                        maxItems: 32
                        type: array
                      volumeMounts:
                        description: Where they are mounted, as in a container.
                        items:
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                          type: object
                        maxItems: 32
                        type: array
                      env:
                        description: Variables, as in a container, so that they can come from Secrets.
                        items:
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                          type: object
                        maxItems: 256
                        type: array
                      envFrom:
                        description: ConfigMaps and Secrets whose keys become variables, as in a container.
                        items:
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                          type: object
                        maxItems: 32
                        type: array
                    type: object
                    description: What the worker pods need besides. The pool decides their nodes and size.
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
                - message: setup defines the members' results, so it cannot change. Create a new stage.
                  rule: has(self.setup) == has(oldSelf.setup) && (!has(self.setup) || self.setup == oldSelf.setup)
                - message: finish defines the members' results, so it cannot change. Create a new stage.
                  rule: has(self.finish) == has(oldSelf.finish) && (!has(self.finish) || self.finish ==
                    oldSelf.finish)
                - message: env defines the members' results, so it cannot change. Create a new stage.
                  rule: has(self.env) == has(oldSelf.env) && (!has(self.env) || self.env == oldSelf.env)
                - message: cores defines the members' results, so it cannot change. Create a new stage.
                  rule: has(self.cores) == has(oldSelf.cores) && (!has(self.cores) || self.cores == oldSelf.cores)
                - message: resources defines the members' results, so it cannot change. Create a new stage.
                  rule: has(self.resources) == has(oldSelf.resources) && (!has(self.resources) || self.resources
                    == oldSelf.resources)
                - message: mpi defines the members' results, so it cannot change. Create a new stage.
                  rule: has(self.mpi) == has(oldSelf.mpi) && (!has(self.mpi) || self.mpi == oldSelf.mpi)
                - message: podTemplate defines the members' results, so it cannot change. Create a new
                    stage.
                  rule: has(self.podTemplate) == has(oldSelf.podTemplate) && (!has(self.podTemplate) ||
                    self.podTemplate == oldSelf.podTemplate)
                - message: cores must be a multiple of mpi.threadsPerRank
                  rule: '!has(self.cores) || !has(self.mpi) || self.cores % self.mpi.threadsPerRank ==
                    0'
                description: What each member runs. Only its `memory` and `disk` can change.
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
                description: 'Where outputs and logs are kept; absent: nowhere. It cannot change.'
              inputs:
                description: Files that are placed in each member's working directory, in this order.
                  It cannot change.
                items:
                  properties:
                    configMap:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                      description: A ConfigMap, each of whose keys becomes a file.
                    secret:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                      description: A Secret, likewise.
                    path:
                      maxLength: 1024
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: 'must be a path inside the store: no leading / and no ..'
                        rule: '!self.matches(r''^/|(^|/)[.][.](/|$)'')'
                      description: A file or a directory in the store. It may hold `{{ "{{" }} names }}`.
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
                          - message: must be like https://s3.example.org, with no user name or key in
                              it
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
                      description: A file or a directory in another bucket. Its `url` may hold `{{ "{{" }} names
                        }}` after the bucket.
                    local:
                      maxLength: 4096
                      minLength: 1
                      type: string
                      description: A file or a directory beside the manifest. `stretto submit` uploads
                        it, and puts a `path` here.
                    to:
                      maxLength: 1024
                      minLength: 1
                      type: string
                      x-kubernetes-validations:
                      - message: 'must stay inside the member''s working directory: no leading / and no
                          ..'
                        rule: '!self.matches(r''^/|(^|/)[.][.](/|$)'')'
                      description: 'Where it goes in the working directory. Absent: a file keeps its name,
                        and a directory''s contents go to the top.'
                    render:
                      description: The files whose `{{ "{{" }} names }}` are filled in, by their paths in the
                        input. Wildcards may be used.
                      items:
                        maxLength: 1024
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: 'must stay inside the member''s working directory: no leading / and
                            no ..'
                          rule: '!self.matches(r''^/|(^|/)[.][.](/|$)'')'
                      maxItems: 64
                      type: array
                  type: object
                  x-kubernetes-validations:
                  - message: must have exactly one of configMap, secret, path, s3, local
                    rule: '(has(dyn(self).configMap) ? 1 : 0) + (has(dyn(self).secret) ? 1 : 0) + (has(dyn(self).path)
                      ? 1 : 0) + (has(dyn(self).s3) ? 1 : 0) + (has(dyn(self).local) ? 1 : 0) == 1'
                  - message: local files have to be uploaded first. Use stretto submit -f in place of
                      kubectl apply.
                    rule: '!has(self.local)'
                maxItems: 64
                type: array
              outputs:
                description: Patterns of the files that a member must write, or it has failed. These files
                  are kept. It cannot change.
                items:
                  maxLength: 1024
                  minLength: 1
                  type: string
                  x-kubernetes-validations:
                  - message: 'must stay inside the member''s working directory: no leading / and no ..'
                    rule: '!self.matches(r''^/|(^|/)[.][.](/|$)'')'
                maxItems: 256
                type: array
              keep:
                description: Patterns of files that are kept if they are there, from failed attempts too.
                items:
                  maxLength: 1024
                  minLength: 1
                  type: string
                  x-kubernetes-validations:
                  - message: 'must stay inside the member''s working directory: no leading / and no ..'
                    rule: '!self.matches(r''^/|(^|/)[.][.](/|$)'')'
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
                description: What happens if members remain at the deadline. `StopAtQuorum` stops them
                  as soon as the quorum is met, and the stage succeeds.
                enum:
                - Continue
                - StopAtQuorum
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
              tuning:
                properties:
                  options:
                    additionalProperties:
                      items:
                        x-kubernetes-preserve-unknown-fields: true
                      maxItems: 1000
                      minItems: 1
                      type: array
                    maxProperties: 32
                    minProperties: 1
                    type: object
                    description: Parameters whose values change how fast a member runs, and not its result.
                      Every combination is a candidate. The values can change. The names must stay.
                  cores:
                    items:
                      maximum: 1000000
                      minimum: 1
                      type: integer
                    maxItems: 64
                    minItems: 1
                    type: array
                    description: Core counts for a member, in place of `template.cores`. With `mpi` they
                      set the ranks.
                  tolerance:
                    default: 0.0001
                    description: By what share a number in a candidate's summary may differ from the others'.
                    minimum: 0
                    type: number
                  compare:
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 64
                    minItems: 1
                    type: array
                    description: 'The keys of the summary that must agree, if some, such as timings, need
                      not. Absent: all.'
                  reuse:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                    description: An earlier stage of this namespace, whose choice stands until runtimes
                      drift from its.
                type: object
                x-kubernetes-validations:
                - message: must have options or cores to choose from
                  rule: '(has(dyn(self).options) ? 1 : 0) + (has(dyn(self).cores) ? 1 : 0) > 0'
                description: Options and core counts for Stretto to choose among, for each pool, by racing
                  them.
              quorum:
                maxLength: 12
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a number of members, or a share like 90%
                  rule: 'type(self) == int ? self > 0 : self.matches(''^(100([.]0+)?|[0-9]{1,2}([.][0-9]+)?)%$'')
                    && self.matches(''[1-9]'')'
                description: 'How many members must succeed for the stage to succeed: a count, or a share
                  like `90%`. Absent: all.'
              retries:
                default: 2
                description: Further attempts after a member's own failure. A lost worker costs none.
                maximum: 100
                minimum: 0
                type: integer
              retryDelay:
                maxLength: 40
                pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s)|[0-9]{1,6}(\.[0-9]{1,9})?[mh]|[0-9]{1,4}(\.[0-9]{1,9})?d){1,5}$
                type: string
                description: 'The wait before a member''s first retry. It doubles each time, up to an
                  hour, and up to a half is added at random. Absent: none.'
              timeout:
                maxLength: 40
                pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s)|[0-9]{1,6}(\.[0-9]{1,9})?[mh]|[0-9]{1,4}(\.[0-9]{1,9})?d){1,5}$
                type: string
                x-kubernetes-validations:
                - message: must be longer than zero
                  rule: self.matches('[1-9]')
                description: The longest that an attempt's commands may run together.
              checkpointInterval:
                maxLength: 40
                pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s)|[0-9]{1,6}(\.[0-9]{1,9})?[mh]|[0-9]{1,4}(\.[0-9]{1,9})?d){1,5}$
                type: string
                x-kubernetes-validations:
                - message: must be longer than zero
                  rule: self.matches('[1-9]')
                description: 'How often a member''s checkpoint is copied to the store. Absent: as suits
                  each pool''s rate of loss, between 10s and 10m.'
              speculate:
                type: boolean
                description: If true, a member that straggles gets a second attempt on another worker,
                  from its checkpoint if it has one. The first to finish is published, and the other is
                  stopped.
              maxRunning:
                minimum: 1
                type: integer
                description: The most attempts at once, as when licences are few.
              urgency:
                enum:
                - Normal
                - High
                - Critical
                type: string
                description: 'The highest level that it may use, where a pool allows that. `High` is next
                  to run, and `Critical` also preempts. It uses the lowest that meets its deadline. Absent:
                  `Normal`.'
              suspend:
                default: false
                description: Stops running attempts and releases all workers. Finished members are kept,
                  and the deadline does not move.
                type: boolean
              rerun:
                exclusiveMaximum: true
                minimum: 0
                type: integer
                description: Raising it gives failed members their retries back, and reopens a finished
                  stage. A deadline that is a duration then starts again.
                maximum: 2147483648
              ttlAfterFinished:
                maxLength: 40
                pattern: ^([0-9]{1,9}(\.[0-9]{1,9})?(ms|s)|[0-9]{1,6}(\.[0-9]{1,9})?[mh]|[0-9]{1,4}(\.[0-9]{1,9})?d){1,5}$
                type: string
                description: 'How long after its end the stage is deleted. The store''s files stay. Absent:
                  never.'
            required:
            - members
            - template
            type: object
            x-kubernetes-validations:
            - message: members defines the members' results, so it cannot change. Create a new stage.
              rule: has(self.members) == has(oldSelf.members) && (!has(self.members) || self.members ==
                oldSelf.members)
            - message: inputs defines the members' results, so it cannot change. Create a new stage.
              rule: has(self.inputs) == has(oldSelf.inputs) && (!has(self.inputs) || self.inputs == oldSelf.inputs)
            - message: outputs defines the members' results, so it cannot change. Create a new stage.
              rule: has(self.outputs) == has(oldSelf.outputs) && (!has(self.outputs) || self.outputs ==
                oldSelf.outputs)
            - message: store defines the members' results, so it cannot change. Create a new stage.
              rule: has(self.store) == has(oldSelf.store) && (!has(self.store) || self.store == oldSelf.store)
            - message: the template is written for these tuning options, so only their values can change
              rule: 'has(oldSelf.tuning) && has(dyn(oldSelf).tuning.options) ? has(self.tuning) && has(dyn(self).tuning.options)
                && size(dyn(self).tuning.options) == size(dyn(oldSelf).tuning.options) : !(has(self.tuning)
                && has(dyn(self).tuning.options))'
            description: What to run, by when, at most at what price.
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
                description: The stage's state in one word.
              urgency:
                enum:
                - Normal
                - High
                - Critical
                type: string
                description: The level that it uses, if its spec allows more than `Normal`.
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
                    description: 'Under `members.min`: those for which there is no time or money, as things
                      stand.'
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
                        `OutOfDisk`, `Timeout`, `StoreError` or `WorkerCrashed`.'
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
              tuning:
                items:
                  properties:
                    pool:
                      description: The WorkerPool.
                      type: string
                    state:
                      description: '`Reused`: the choice is that of an earlier stage or cycle.'
                      enum:
                      - Searching
                      - Settled
                      - Reused
                      type: string
                    goal:
                      description: What the choice is for.
                      enum:
                      - Throughput
                      - Speed
                      type: string
                    tried:
                      description: How many candidates were tried here.
                      type: integer
                    trialSeconds:
                      description: The worker time that this took.
                      type: number
                    candidates:
                      description: The chosen one and then the best others, as many as there is room for.
                      items:
                        properties:
                          options:
                            additionalProperties:
                              type: string
                            description: Its options' values.
                            type: object
                          cores:
                            description: Its cores.
                            type: integer
                          workers:
                            type: integer
                            description: The workers that it spans, if more than one.
                          verdict:
                            description: '`Chosen`; `Sound`: it could be; `Unchecked`: no other has borne
                              its summary out yet; `Slow`: it was stopped for that; `Failed`; or `Differs`,
                              in its summary.'
                            enum:
                            - Chosen
                            - Sound
                            - Unchecked
                            - Slow
                            - Failed
                            - Differs
                            type: string
                          trials:
                            description: How often it was tried on this pool.
                            type: integer
                          relativeTime:
                            type: number
                            description: Its estimated time for a member, over the chosen one's.
                          message:
                            type: string
                            description: Why it failed, or where it differs.
                        required:
                        - cores
                        - verdict
                        - trials
                        type: object
                      type: array
                  required:
                  - pool
                  - state
                  - goal
                  - tried
                  - trialSeconds
                  type: object
                type: array
                description: What was tried on each pool, how it did, and what was chosen.
              conditions:
                description: '`Complete`, `Failed`, `DeadlineAtRisk`, `DeadlineMet`, `BudgetExhausted`,
                  `Reconciling`, `Stalled` and `UrgencyGranted`.'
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
{{- end }}
