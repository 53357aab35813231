# Generated from registry/spyreform/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: spyremodeldeployments.spyreform.dev
spec:
  group: spyreform.dev
  scope: Namespaced
  names:
    kind: SpyreModelDeployment
    listKind: SpyreModelDeploymentList
    plural: spyremodeldeployments
    singular: spyremodeldeployment
    shortNames:
    - smd
    categories:
    - spyreform
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
        labelSelectorPath: .status.selector
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Model
      type: string
      jsonPath: .spec.model.name
    - name: Desired
      type: integer
      jsonPath: .spec.replicas
    - name: Available
      type: integer
      jsonPath: .status.readyReplicas
    - name: Schemas
      type: integer
      jsonPath: .status.schemas.serving
    - name: Environment
      type: string
      jsonPath: .spec.environment
      priority: 1
    - name: Backend
      type: string
      jsonPath: .spec.structuredOutputs.backend
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    schema:
      openAPIV3Schema:
        description: vLLM on IBM Spyre cards, with pinned versions, serving StructuredSchemas by name.
        properties:
          apiVersion:
            type: string
            description: The API group and version of this object.
          kind:
            type: string
            description: The kind of this object.
          metadata:
            type: object
          spec:
            description: The model, its engine and the schemas that it serves.
            properties:
              environment:
                enum:
                - development
                - staging
                - production
                type: string
                description: Only development allows floating images and weights, and staging forces
                  disableFallback on.
                default: production
              replicas:
                description: How many pods. Leave it out of the manifest if an autoscaler sets it.
                maximum: 10000
                minimum: 0
                type: integer
                default: 1
              model:
                description: The model to serve.
                properties:
                  name:
                    description: The name that clients ask for, and the repository when the source is Hugging
                      Face. To rename a model that has served, list the old name in aliases.
                    maxLength: 253
                    pattern: ^[A-Za-z0-9][A-Za-z0-9._/-]*$
                    type: string
                  aliases:
                    description: More names that clients may use. Changing them replaces the pods.
                    items:
                      maxLength: 253
                      pattern: ^[A-Za-z0-9][A-Za-z0-9._/-]*$
                      type: string
                    maxItems: 16
                    type: array
                  source:
                    description: 'Where the weights come from: at most one of these. The default is Hugging Face.'
                    properties:
                      huggingFace:
                        description: Download the repository `model.name` from Hugging Face.
                        properties:
                          revision:
                            maxLength: 253
                            minLength: 1
                            type: string
                            description: A commit of the repository, as 40 hex digits. In development it may
                              be a branch, a tag or unset.
                          token:
                            description: The Secret entry that holds an access token, for a gated or private
                              repository.
                            properties:
                              name:
                                description: The Secret's name.
                                maxLength: 253
                                minLength: 1
                                type: string
                              key:
                                description: The entry's key.
                                maxLength: 253
                                minLength: 1
                                type: string
                                default: token
                            required:
                            - name
                            type: object
                          cacheClaimName:
                            maxLength: 253
                            minLength: 1
                            type: string
                            description: A PersistentVolumeClaim that keeps the download. Without one, every
                              new pod downloads the model.
                        type: object
                      persistentVolumeClaim:
                        description: Read the model from a PersistentVolumeClaim.
                        properties:
                          claimName:
                            description: The claim's name. It is mounted read-only.
                            maxLength: 253
                            minLength: 1
                            type: string
                          path:
                            description: The model's folder within the volume. Empty means its root.
                            maxLength: 1024
                            type: string
                            default: ''
                        required:
                        - claimName
                        type: object
                      image:
                        description: Copy the model out of a container image when the pod starts.
                        properties:
                          reference:
                            description: The image. It needs `cp`, and a numeric user other than root unless
                              the pod sets one.
                            maxLength: 512
                            minLength: 1
                            pattern: ^\S+$
                            type: string
                          path:
                            description: The model's folder within the image.
                            maxLength: 1024
                            pattern: ^/
                            type: string
                            default: /models
                        required:
                        - reference
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: set at most one of huggingFace, persistentVolumeClaim and image
                      rule: '[has(self.huggingFace), has(self.persistentVolumeClaim), has(self.image)].filter(present,
                        present).size() <= 1'
                    default: {}
                  maxModelLen:
                    minimum: 1
                    type: integer
                    description: The most tokens of prompt and answer together. For a model that the plugin
                      lists, the default is the longest that it supports on these cards. On the CPU it is
                      2048.
                  maxNumSeqs:
                    minimum: 1
                    type: integer
                    description: The most requests that decode at once. For a model that the plugin lists, the
                      default is the one that goes with maxModelLen. On the CPU it is 4.
                required:
                - name
                type: object
              engine:
                description: vLLM with the Spyre plugin.
                properties:
                  image:
                    description: An image whose `python3` imports vLLM, such as Red Hat's. Outside development
                      it needs a digest, or a tag other than `latest*`.
                    maxLength: 512
                    minLength: 1
                    pattern: ^\S+$
                    type: string
                  versions:
                    description: What the image must hold. A pod that finds other versions stays unready.
                    properties:
                      vllm:
                        description: The version of vLLM.
                        maxLength: 64
                        pattern: ^v?[0-9]+(\.[0-9]+)+[0-9A-Za-z.+-]*$
                        type: string
                      plugin:
                        description: 'The version of the Spyre plugin, sendnn-inference: 2.3.1 to 2.6.3, and made
                          for this vLLM.'
                        maxLength: 64
                        pattern: ^v?[0-9]+(\.[0-9]+)+[0-9A-Za-z.+-]*$
                        type: string
                      backend:
                        maxLength: 64
                        pattern: ^v?[0-9]+(\.[0-9]+)+[0-9A-Za-z.+-]*$
                        type: string
                        description: The version of the grammar backend's library. What it enforces changes
                          between patch releases.
                    required:
                    - vllm
                    - plugin
                    type: object
                  command:
                    description: The engine's command. Empty means the image's entrypoint. It must pass its
                      arguments on to `vllm serve` or to `python3 -m vllm.entrypoints.openai.api_server`.
                    items:
                      type: string
                    type: array
                  args:
                    description: More arguments for vLLM. A flag that has a field in this resource is refused.
                    items:
                      type: string
                    type: array
                  env:
                    description: More environment variables, for the engine and for the compiler beside it.
                    items:
                      description: An environment variable, as in a container.
                      properties:
                        name:
                          description: The variable's name.
                          maxLength: 253
                          minLength: 1
                          type: string
                        value:
                          type: string
                          description: The variable's value.
                        valueFrom:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          description: Where to read the value, as in a container's `valueFrom`.
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set value or valueFrom, not both
                        rule: '!has(self.value) || !has(self.valueFrom)'
                    maxItems: 256
                    type: array
                required:
                - image
                - versions
                type: object
              spyre:
                description: The cards of each replica.
                properties:
                  architecture:
                    enum:
                    - amd64
                    - ppc64le
                    - s390x
                    type: string
                    description: "The nodes' architecture: amd64 for x86, ppc64le for IBM Power, or s390x for IBM
                      Z. It sets the node selector, the engine's variables, and the defaults of resourceName and
                      schedulerName."
                    default: amd64
                  cards:
                    description: How many cards, which is also the tensor-parallel size. With 0, the engine
                      runs on the CPU.
                    maximum: 64
                    minimum: 0
                    type: integer
                    default: 1
                  resourceName:
                    maxLength: 253
                    minLength: 1
                    type: string
                    description: The device plugin's resource. The default is `ibm.com/spyre_vf` on s390x,
                      else `ibm.com/spyre_pf`.
                  schedulerName:
                    maxLength: 253
                    minLength: 1
                    type: string
                    description: The pods' scheduler. With the device plugin on amd64 and ppc64le the default
                      is `spyre-scheduler`, and otherwise Kubernetes' own.
                  resourceClaimTemplateName:
                    maxLength: 253
                    minLength: 1
                    type: string
                    description: A ResourceClaimTemplate that asks for `cards` cards, to use DRA instead of
                      the device plugin.
                  graphCacheClaimName:
                    maxLength: 253
                    minLength: 1
                    type: string
                    description: A PersistentVolumeClaim that holds precompiled graphs, or keeps those that
                      the engine compiles. Without one, the engine uses the image's own cache.
                type: object
                x-kubernetes-validations:
                - message: cards come from a device plugin (resourceName) or DRA (resourceClaimTemplateName),
                    not both
                  rule: '!has(self.resourceClaimTemplateName) || !has(self.resourceName)'
                - message: 'with cards: 0 the engine runs on the CPU, and takes no card resource, claim or graph
                    cache'
                  rule: self.cards > 0 || !(has(self.resourceName) || has(self.resourceClaimTemplateName) ||
                    has(self.graphCacheClaimName))
                - message: a tier resource takes one card or an even number
                  rule: "!has(self.resourceName) || !self.resourceName.matches('_tier[0-9]$') || self.cards <= 1
                    || self.cards % 2 == 0"
                default:
                  architecture: amd64
                  cards: 1
              structuredOutputs:
                description: How constraints are enforced.
                properties:
                  backend:
                    description: 'The grammar backend: xgrammar or guidance. `auto` is refused. So are outlines
                      and lm-format-enforcer, which work on no supported engine.'
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: 'name a backend: with auto, vLLM compiles everything with the backend that its first
                        request chose, and silently drops what that one cannot enforce'
                      rule: self != 'auto'
                    - message: must be one of xgrammar, guidance, outlines, lm-format-enforcer
                      rule: self in ['auto', 'xgrammar', 'guidance', 'outlines', 'lm-format-enforcer']
                    default: xgrammar
                  disableFallback:
                    description: Reject a schema that the backend cannot fully enforce, instead of serving it
                      as Partial and checking the rest after generation. In staging it is always on.
                    type: boolean
                    default: false
                  whitespace:
                    enum:
                    - Compact
                    - Flexible
                    type: string
                    description: Compact stops a model from spending its tokens on whitespace in JSON;
                      Flexible lets it choose.
                    default: Compact
                  inlineSchemas:
                    enum:
                    - Check
                    - Deny
                    - Allow
                    type: string
                    description: 'What happens to a schema that travels in a request: Check compiles it away from
                      the engine first, Deny refuses it, and Allow passes it on unseen.'
                    default: Check
                  compileBudgetSeconds:
                    description: A schema that takes longer than this to compile is rejected before it reaches
                      the engine.
                    maximum: 600
                    minimum: 1
                    type: integer
                    default: 30
                  grammarCacheMegabytes:
                    description: The most memory, in MiB, that xgrammar may keep for compiled grammars. The
                      condition GrammarCacheFull says when the schemas outgrow it. Changing it replaces the
                      pods.
                    minimum: 1
                    type: integer
                    default: 2048
                  reasoningParser:
                    maxLength: 253
                    minLength: 1
                    type: string
                    description: vLLM's parser for a reasoning model. The constraint then applies after the
                      reasoning. The granite parser never reports its end, and so is refused without
                      enableInReasoning.
                  enableInReasoning:
                    description: Apply the constraint to the reasoning as well.
                    type: boolean
                    default: false
                  toolCallParser:
                    maxLength: 253
                    minLength: 1
                    type: string
                    description: vLLM's parser for tool calls. A request with optional tools and no schema
                      needs one. Forced tools, and tools beside a schema, do not.
                type: object
                x-kubernetes-validations:
                - message: enableInReasoning needs a reasoningParser
                  rule: '!self.enableInReasoning || has(self.reasoningParser)'
                default:
                  backend: xgrammar
                  disableFallback: false
                  whitespace: Compact
                  inlineSchemas: Check
                  compileBudgetSeconds: 30
                  grammarCacheMegabytes: 2048
                  enableInReasoning: false
              schemas:
                description: Which schemas to serve. The default is every schema in this namespace.
                properties:
                  selector:
                    description: Selects schemas by their labels.
                    properties:
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: Labels that must have exactly these values.
                        type: object
                      matchExpressions:
                        description: Further requirements.
                        items:
                          description: A test of one label.
                          properties:
                            key:
                              description: The label's key.
                              type: string
                            operator:
                              description: How the label relates to the values.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: The values, for In and NotIn.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: In and NotIn need values; Exists and DoesNotExist take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values)
                              > 0)
                        maxItems: 64
                        type: array
                    type: object
                    default: {}
                  namespaceSelector:
                    description: Also take schemas from the namespaces with these labels. It needs
                      tenants.serviceAccounts, tenants.keysSecretName or tenants.anonymous, and is honoured
                      only if the chart's `multiTenantNamespaces` lists this namespace.
                    properties:
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: Labels that must have exactly these values.
                        type: object
                      matchExpressions:
                        description: Further requirements.
                        items:
                          description: A test of one label.
                          properties:
                            key:
                              description: The label's key.
                              type: string
                            operator:
                              description: How the label relates to the values.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: The values, for In and NotIn.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - message: In and NotIn need values; Exists and DoesNotExist take none
                            rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values)
                              > 0)
                        maxItems: 64
                        type: array
                    type: object
                type: object
                default:
                  selector: {}
              tenants:
                description: A tenant is a namespace. Each limit is for one tenant. A schema that is served
                  stays served when a limit is lowered.
                properties:
                  keysSecretName:
                    maxLength: 253
                    minLength: 1
                    type: string
                    description: A Secret whose entries are named after namespaces, each with that tenant's
                      API keys, one a line. A key works only while its namespace exists and is selected.
                      Editing the Secret restarts nothing; naming another replaces the pods.
                  serviceAccounts:
                    description: Take a projected service account token as the identity of its namespace.
                      Adding or removing this replaces the pods.
                    properties:
                      audience:
                        description: The audience that a token must have. Choose one that no other service
                          takes, least of all the API server. A change restarts nothing, and at once locks out
                          the tokens for the old one.
                        maxLength: 253
                        minLength: 1
                        pattern: ^[!-~]+$
                        type: string
                    required:
                    - audience
                    type: object
                  anonymous:
                    description: Serve several namespaces, or expose the deployment, with no identity. Whoever
                      can reach it may then call it, and sees every schema.
                    type: boolean
                    default: false
                  maxSchemas:
                    description: How many schemas.
                    minimum: 1
                    type: integer
                    default: 5000
                  maxCatalogBytes:
                    description: The size of all its schemas together, as compact JSON with their descriptions
                      and examples.
                    minimum: 1
                    type: integer
                    default: 16000000
                  maxCompileSeconds:
                    description: The time that all its schemas together take to compile, which a new pod
                      spends before it is ready.
                    minimum: 1
                    type: integer
                    default: 600
                  maxConcurrentRequests:
                    description: How many requests at once, on each replica, each counted once for every
                      answer that it asks for. One more gets 429. With no identity, a request counts against
                      the namespace of the schema that it names.
                    minimum: 1
                    type: integer
                    default: 1024
                  maxQueueSeconds:
                    description: How long a request waits for the engine before it gets 429. That happens only
                      to a tenant which is asking for more than its share.
                    minimum: 1
                    type: integer
                    default: 60
                  maxTokensPerMinute:
                    minimum: 1
                    type: integer
                    description: Prompt and completion tokens together, on each replica. Past them, requests
                      get 429.
                  overrides:
                    description: Tenants with a weight or limits of their own. Editing them restarts nothing.
                    items:
                      description: One tenant's own weight and limits. What is left out is as for the others.
                      properties:
                        namespace:
                          description: The tenant.
                          maxLength: 63
                          minLength: 1
                          type: string
                        weight:
                          description: Its share of the engine's tokens while tenants compete. Every other
                            tenant has 1.
                          maximum: 1000
                          minimum: 1
                          type: integer
                          default: 1
                        maxSchemas:
                          minimum: 1
                          type: integer
                          description: In place of tenants.maxSchemas.
                        maxCatalogBytes:
                          minimum: 1
                          type: integer
                          description: In place of tenants.maxCatalogBytes.
                        maxCompileSeconds:
                          minimum: 1
                          type: integer
                          description: In place of tenants.maxCompileSeconds.
                        maxConcurrentRequests:
                          minimum: 1
                          type: integer
                          description: In place of tenants.maxConcurrentRequests.
                        maxQueueSeconds:
                          minimum: 1
                          type: integer
                          description: In place of tenants.maxQueueSeconds.
                        maxTokensPerMinute:
                          minimum: 1
                          type: integer
                          description: In place of tenants.maxTokensPerMinute.
                      required:
                      - namespace
                      type: object
                    maxItems: 1024
                    type: array
                    x-kubernetes-list-map-keys:
                    - namespace
                    x-kubernetes-list-type: map
                type: object
                default:
                  anonymous: false
                  maxSchemas: 5000
                  maxCatalogBytes: 16000000
                  maxCompileSeconds: 600
                  maxConcurrentRequests: 1024
                  maxQueueSeconds: 60
              expose:
                description: 'Serve callers outside the cluster over TLS: a host, and one of httpRoute, ingress
                  and route.'
                properties:
                  host:
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$
                    type: string
                    description: The DNS name that callers use.
                  httpRoute:
                    description: Make an HTTPRoute of the Gateway API.
                    properties:
                      parentRef:
                        description: The Gateway that the route attaches to. Its listener holds the
                          certificate.
                        properties:
                          name:
                            description: The Gateway's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                          namespace:
                            maxLength: 253
                            minLength: 1
                            type: string
                            description: The Gateway's namespace. The default is the deployment's.
                          sectionName:
                            maxLength: 253
                            minLength: 1
                            type: string
                            description: The name of an HTTPS listener. The default is the listeners on port
                              443.
                        required:
                        - name
                        type: object
                    required:
                    - parentRef
                    type: object
                  ingress:
                    description: Make an Ingress.
                    properties:
                      className:
                        maxLength: 253
                        minLength: 1
                        type: string
                        description: The IngressClass. The default is the cluster's.
                      tlsSecretName:
                        maxLength: 253
                        minLength: 1
                        type: string
                        description: A Secret with the host's certificate. The default is the controller's own
                          certificate.
                    type: object
                  route:
                    description: "Make an OpenShift Route, with the router's certificate. Write it as `route: {}`."
                    properties: {}
                    type: object
                  timeoutSeconds:
                    description: How long the proxy lets a request or a stream last.
                    maximum: 86400
                    minimum: 1
                    type: integer
                    default: 3600
                  annotations:
                    additionalProperties:
                      type: string
                    description: More annotations for the object, such as cert-manager's. They win over
                      Spyreform's.
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set a host, and exactly one of httpRoute, ingress and route
                  rule: '[has(self.httpRoute), has(self.ingress), has(self.route)].filter(present, present).size()
                    == (has(self.host) ? 1 : 0)'
                default:
                  timeoutSeconds: 3600
              rollout:
                description: How pods are replaced. The defaults need no spare card, so with one replica a
                  rollout is an outage.
                properties:
                  maxSurge:
                    description: How many extra pods may run during a rollout. Each needs cards of its own.
                    minimum: 0
                    pattern: ^(100|[1-9]?[0-9])%$
                    x-kubernetes-int-or-string: true
                    default: 0
                  maxUnavailable:
                    description: How many replicas may be away during a rollout or a node drain. A drain may
                      always take one.
                    minimum: 0
                    pattern: ^(100|[1-9]?[0-9])%$
                    x-kubernetes-int-or-string: true
                    default: 1
                  drainSeconds:
                    description: How long a terminating pod may take to finish its requests. It is part of the
                      pod, so changing it replaces the pods.
                    maximum: 3600
                    minimum: 0
                    type: integer
                    default: 120
                  preflight:
                    description: Before pods are replaced, try the new ones' images, volumes, Secrets and
                      arguments, and every serving schema, in a Job with no card.
                    type: boolean
                    default: true
                  allowBroken:
                    description: Schemas that a change may stop or weaken, each as `name`, `namespace/name` or
                      `namespace/*`.
                    items:
                      maxLength: 317
                      minLength: 1
                      type: string
                    type: array
                type: object
                x-kubernetes-validations:
                - message: maxSurge and maxUnavailable cannot both be zero
                  rule: "!(string(self.maxSurge) in ['0', '0%'] && string(self.maxUnavailable) in ['0', '0%'])"
                default:
                  maxSurge: 0
                  maxUnavailable: 1
                  drainSeconds: 120
                  preflight: true
              sidecar:
                description: Spyreform's container in each pod.
                properties:
                  image:
                    description: Its image. Empty means the operator's own, as of the last change that
                      replaced the pods.
                    maxLength: 512
                    pattern: ^\S*$
                    type: string
                    default: ''
                type: object
                default:
                  image: ''
              podTemplate:
                description: A pod template laid over the operator's. Containers (`engine`, `compiler`, and
                  the init container `sidecar`), volumes and variables merge by name. Whoever may write this
                  may in effect create pods.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - model
            - engine
            type: object
            x-kubernetes-validations:
            - message: 'engine.image floats: outside development it needs a digest, or a tag other than latest*'
              rule: self.environment == 'development' || false || self.engine.image.contains('@sha256:') ||
                (self.engine.image.matches(':[^/:]+$') && !self.engine.image.matches(':latest[^/:]*$'))
            - message: 'sidecar.image floats: outside development it needs a digest, or a tag other than latest*'
              rule: self.environment == 'development' || self.sidecar.image == '' ||
                self.sidecar.image.contains('@sha256:') || (self.sidecar.image.matches(':[^/:]+$') &&
                !self.sidecar.image.matches(':latest[^/:]*$'))
            - message: 'model.source.image.reference floats: outside development it needs a digest, or a tag other
                than latest*'
              rule: self.environment == 'development' || !has(self.model.source.image) ||
                self.model.source.image.reference.contains('@sha256:') ||
                (self.model.source.image.reference.matches(':[^/:]+$') &&
                !self.model.source.image.reference.matches(':latest[^/:]*$'))
            - message: 'expose needs callers to be identified: set tenants.serviceAccounts or tenants.keysSecretName,
                or tenants.anonymous to let anyone in'
              rule: '!has(self.expose.host) || has(self.tenants.serviceAccounts) || has(self.tenants.keysSecretName)
                || self.tenants.anonymous'
          status:
            description: What is running.
            properties:
              observedGeneration:
                description: The generation of the spec that this status describes, or -1 before the operator
                  has seen it.
                type: integer
                default: -1
              conditions:
                description: The resource's state, for people and for GitOps tools.
                items:
                  description: One aspect of the resource's state.
                  properties:
                    type:
                      description: Ready, Reconciling and Stalled follow kstatus; the others are advice.
                      type: string
                    status:
                      description: Whether the condition holds.
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      description: A stable name for the cause.
                      type: string
                    message:
                      description: The cause and the next step.
                      type: string
                    observedGeneration:
                      description: The generation of the spec that this describes.
                      type: integer
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              replicas:
                description: Pods that exist.
                type: integer
                default: 0
              readyReplicas:
                description: Pods that have checked their engine and take requests.
                type: integer
                default: 0
              updatedReplicas:
                description: Pods that run the current template.
                type: integer
                default: 0
              selector:
                type: string
                description: The pods' label selector, for autoscalers.
              url:
                type: string
                description: The base URL for OpenAI clients inside the cluster.
              externalUrl:
                type: string
                description: The base URL outside the cluster, while the deployment is exposed.
              model:
                type: string
                description: The name that callers use. It changes only once the pods of an edit have become
                  ready.
              backend:
                type: string
                description: The grammar backend of those pods.
              disableFallback:
                type: boolean
                description: Whether fallback is off, by the spec or because this is staging.
              versions:
                description: The versions that a pod found in its engine's image.
                properties:
                  vllm:
                    type: string
                    description: The version of vLLM.
                  plugin:
                    type: string
                    description: The version of the Spyre plugin.
                  backend:
                    type: string
                    description: The version of the grammar backend's library.
                type: object
              schemas:
                description: How far the selected schemas have come.
                properties:
                  selected:
                    description: Schemas that this deployment selects.
                    type: integer
                    default: 0
                  serving:
                    description: Schemas whose current spec is warm on every ready replica.
                    type: integer
                    default: 0
                  rejected:
                    description: Schemas whose current spec is rejected. An earlier revision may still be
                      serving.
                    type: integer
                    default: 0
                type: object
            type: object
            default:
              observedGeneration: -1
              replicas: 0
              readyReplicas: 0
              updatedReplicas: 0
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$')
          message: the name is also the Service's, so it must start with a letter and hold at most 63
            lower-case letters, digits and hyphens (granite-3-3, not granite-3.3)
