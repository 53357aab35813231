# Generated from registry/spyreform/api by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: structuredschemas.spyreform.dev
spec:
  group: spyreform.dev
  scope: Namespaced
  names:
    kind: StructuredSchema
    listKind: StructuredSchemaList
    plural: structuredschemas
    singular: structuredschema
    shortNames:
    - sschema
    categories:
    - spyreform
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Revision
      type: string
      jsonPath: .status.revision
    - name: Enforcement
      type: string
      jsonPath: .status.deployments[*].enforcement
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
        description: An output format that model deployments compile, warm and serve by name.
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
            description: 'The output format: exactly one of jsonSchema, regex, choice, grammar and structuralTag.'
            properties:
              description:
                description: What the output is for. Callers see it in GET /v1/schemas.
                maxLength: 4096
                type: string
                default: ''
              jsonSchema:
                maxLength: 524288
                minLength: 1
                type: string
                description: "A JSON Schema, as text in JSON or YAML 1.2: write `jsonSchema: |`. It is text because
                  the API server would sort an object's keys, and the order of properties is the order of generation."
              regex:
                maxLength: 524288
                minLength: 1
                type: string
                description: A regular expression that the whole output matches. Line breaks at its end are
                  dropped.
              choice:
                items:
                  maxLength: 4096
                  minLength: 1
                  type: string
                maxItems: 20000
                minItems: 1
                type: array
                description: The output is exactly one of these texts.
              grammar:
                maxLength: 524288
                minLength: 1
                type: string
                description: A context-free grammar, in EBNF (GBNF) or Lark.
              structuralTag:
                maxLength: 524288
                minLength: 1
                type: string
                description: 'A vLLM structural tag, as text in JSON or YAML 1.2: free text with constrained parts.'
              compatibility:
                enum:
                - Forward
                - Backward
                - Full
                - None
                type: string
                description: 'What an edit must keep. Forward: every new output is valid under the last revision
                  served, which protects existing clients. Backward: every old output is valid under the new revision.
                  Full: both.'
                default: Forward
              tolerantClients:
                description: Clients ignore fields that they do not know, so adding one is compatible.
                type: boolean
                default: false
              validations:
                description: Business rules. Those that deny are part of the revision.
                items:
                  description: A rule that an answer must meet, beyond its shape.
                  properties:
                    name:
                      description: What errors, headers and metrics call the rule.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                      type: string
                    rule:
                      description: A CEL expression that is true of a right answer. `self` is the parsed
                        answer, or its text if the constraint is not a JSON Schema.
                      maxLength: 4096
                      minLength: 1
                      type: string
                    message:
                      description: What the model and the caller are told if the rule fails. The default is
                        the rule itself.
                      maxLength: 512
                      type: string
                      default: ''
                    action:
                      enum:
                      - Deny
                      - Warn
                      type: string
                      description: 'Deny: the answer is retried, and then refused. Warn: it is delivered, and the
                        rule is named in the header X-Spyreform-Warnings.'
                      default: Deny
                  required:
                  - name
                  - rule
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              examples:
                description: Output texts that test the schema. Each is run against the validator and the
                  compiled grammar.
                properties:
                  valid:
                    description: Outputs that the schema must allow.
                    items:
                      maxLength: 65536
                      type: string
                    maxItems: 64
                    type: array
                  invalid:
                    description: Outputs that the schema must forbid.
                    items:
                      maxLength: 65536
                      type: string
                    maxItems: 64
                    type: array
                type: object
                default: {}
              generation:
                description: Defaults for requests that name this schema.
                properties:
                  maxTokens:
                    minimum: 1
                    type: integer
                    description: The token limit of a request that gives none.
                  retryMaxTokens:
                    minimum: 1
                    type: integer
                    description: The token limit of each further attempt. A truncated answer is retried only
                      if this is higher than the limit that it reached. A client's own limit wins.
                  maxAttempts:
                    description: How often the model may try. Each further attempt shows it its answer, and
                      what was wrong with it.
                    maximum: 5
                    minimum: 1
                    type: integer
                    default: 2
                  describeInPrompt:
                    description: Tell the model the shape and the description in the prompt. A grammar alone
                      tells it neither.
                    type: boolean
                    default: false
                type: object
                x-kubernetes-validations:
                - message: retryMaxTokens must be at least maxTokens. Raise it, or remove it
                  rule: '!has(self.maxTokens) || !has(self.retryMaxTokens) || self.retryMaxTokens >= self.maxTokens'
                default:
                  maxAttempts: 2
                  describeInPrompt: false
              evaluation:
                description: Cases that the model must pass before an edit is served, and before a new model
                  or engine serves.
                properties:
                  minPassPercent:
                    description: The share of the cases that must pass.
                    maximum: 100
                    minimum: 0
                    type: number
                    default: 100
                  cases:
                    description: They run at temperature 0. Together they may have 131,072 bytes.
                    items:
                      description: A prompt, and what a right answer to it has.
                      properties:
                        name:
                          description: What reports and status call the case.
                          maxLength: 128
                          minLength: 1
                          type: string
                        prompt:
                          maxLength: 65536
                          type: string
                          description: What the user says.
                        messages:
                          items:
                            description: One message of a conversation.
                            properties:
                              role:
                                description: Who says it.
                                enum:
                                - system
                                - user
                                - assistant
                                type: string
                              content:
                                description: What is said.
                                maxLength: 65536
                                type: string
                            required:
                            - role
                            - content
                            type: object
                          maxItems: 64
                          minItems: 1
                          type: array
                          description: A whole conversation, in place of prompt.
                        expect:
                          maxLength: 65536
                          type: string
                          description: The fields that the answer must have, as text in JSON or YAML 1.2.
                            Other fields are free. If the constraint is not a JSON Schema, it is the answer's
                            whole text.
                        assert:
                          description: CEL expressions that must all be true of the answer, which is `self`.
                          items:
                            maxLength: 4096
                            minLength: 1
                            type: string
                          maxItems: 16
                          type: array
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of prompt and messages
                        rule: has(self.prompt) != has(self.messages)
                      - message: set expect, assert or both
                        rule: has(self.expect) || (has(self.assert) && size(self.assert) > 0)
                    maxItems: 200
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
                default:
                  minPassPercent: 100
              deprecated:
                description: A message for callers, such as what to use instead. The schema is still served,
                  and answers carry the message in a header.
                maxLength: 512
                type: string
                default: ''
            type: object
            x-kubernetes-validations:
            - message: set exactly one of jsonSchema, regex, choice, grammar and structuralTag
              rule: '[has(self.jsonSchema), has(self.regex), has(self.choice), has(self.grammar), has(self.structuralTag)].exists_one(present,
                present)'
          status:
            description: Where the schema is served.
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
              revision:
                type: string
                description: A digest of the constraint and of the rules that deny. It depends on the order of
                  keys, but not on layout or on JSON or YAML.
              findings:
                description: 'What holds for every deployment: a spec that cannot be read, and how an edit affects
                  clients.'
                items:
                  description: One thing that is wrong or doubtful in a schema.
                  properties:
                    severity:
                      description: An error rejects the schema; a warning does not.
                      enum:
                      - error
                      - warning
                      type: string
                    code:
                      description: A stable name for this kind of finding.
                      type: string
                    pointer:
                      description: Where in the schema, as a JSON pointer. Empty means the whole of it.
                      type: string
                      default: ''
                    message:
                      description: What is wrong.
                      type: string
                    fix:
                      description: What to change.
                      type: string
                      default: ''
                  required:
                  - severity
                  - code
                  - message
                  type: object
                type: array
              deployments:
                description: One entry for each deployment that selects the schema.
                items:
                  description: What one deployment made of the schema.
                  properties:
                    namespace:
                      description: The deployment's namespace.
                      type: string
                    name:
                      description: The deployment's name.
                      type: string
                    uid:
                      description: "The deployment's UID: one that is deleted and made again has to check the schema
                        again."
                      type: string
                    url:
                      type: string
                      description: The base URL for OpenAI clients inside the cluster.
                    externalUrl:
                      type: string
                      description: The base URL outside the cluster, while the deployment is exposed.
                    model:
                      type: string
                      description: The model's name. To call the schema, ask for the model `MODEL:NAME`.
                    backend:
                      type: string
                      description: The grammar backend, which `spyreform check --backend` takes.
                    state:
                      enum:
                      - Warming
                      - Serving
                      - Rejected
                      type: string
                      description: 'How far the current spec has come: Warming, Serving or Rejected.'
                    servingRevision:
                      type: string
                      description: The revision that callers get. After a rejected edit, it is the last good
                        one.
                    unavailable:
                      type: boolean
                      description: True if the deployment is scaled to zero, or has had no ready replica for
                        two minutes.
                    enforcement:
                      enum:
                      - Full
                      - Partial
                      type: string
                      description: 'Full: every keyword is enforced while decoding. Partial: some are only checked
                        afterwards.'
                    findings:
                      description: The most important findings about the current spec on this deployment.
                      items:
                        description: One thing that is wrong or doubtful in a schema.
                        properties:
                          severity:
                            description: An error rejects the schema; a warning does not.
                            enum:
                            - error
                            - warning
                            type: string
                          code:
                            description: A stable name for this kind of finding.
                            type: string
                          pointer:
                            description: Where in the schema, as a JSON pointer. Empty means the whole of it.
                            type: string
                            default: ''
                          message:
                            description: What is wrong.
                            type: string
                          fix:
                            description: What to change.
                            type: string
                            default: ''
                        required:
                        - severity
                        - code
                        - message
                        type: object
                      type: array
                    evaluations:
                      items:
                        description: One run of a spec's cases, which every replica with the same model and
                          engine acts on.
                        properties:
                          version:
                            description: A digest of the spec.
                            type: string
                          engine:
                            description: A digest of the deployment's settings that can change an answer.
                            type: string
                          cases:
                            description: How many cases ran.
                            type: integer
                          passed:
                            description: How many of them passed.
                            type: integer
                          failed:
                            description: The first 20 that did not.
                            items:
                              description: A case that the model did not pass.
                              properties:
                                number:
                                  description: Its place among the spec's cases, from 1.
                                  type: integer
                                name:
                                  description: Its name.
                                  type: string
                                  default: ''
                                reason:
                                  description: What was wrong, without any value. `spyreform eval --send
                                    inline` shows the values.
                                  type: string
                              required:
                              - number
                              - reason
                              type: object
                            type: array
                        required:
                        - version
                        - engine
                        - cases
                        - passed
                        type: object
                      type: array
                      description: The results for the current spec and the last good one, on each model that
                        runs or is asked for.
                  required:
                  - namespace
                  - name
                  - uid
                  - state
                  type: object
                type: array
            type: object
            default:
              observedGeneration: -1
        required:
        - spec
        type: object
