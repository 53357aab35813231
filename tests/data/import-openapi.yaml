# Components to import, each with model-labelled values under x-valid and x-invalid.
openapi: 3.0.3
components:
  schemas:
    # Heirs of a parent, with no mapping.
    Pet:
      type: object
      discriminator: {propertyName: kind}
      properties: {kind: {type: string}, name: {type: string}}
      required: [kind]
      x-valid: [{kind: Cat, lives: 9}, {kind: Dog, name: Rex}, {kind: Puppy, weeks: 3}, {kind: fish}]
      x-invalid: [{kind: Cat}, {kind: Pet}, {kind: Dog, lives: 9}, {kind: Puppy}, {kind: Fish}, {}]
    Cat:
      allOf:
        - $ref: '#/components/schemas/Pet'
        - {properties: {lives: {type: integer}}, required: [lives]}
      x-valid: [{kind: Cat, lives: 9, name: Tom}]
      x-invalid: [{kind: Dog, lives: 9}, {kind: Dog}]
    Dog:
      allOf: [{$ref: '#/components/schemas/Pet'}]
      properties: {friend: {$ref: '#/components/schemas/Pet'}}
      x-valid: [{kind: Dog, friend: {kind: Cat, lives: 1}}, {kind: Puppy, weeks: 3}]
      x-invalid: [{kind: Dog, friend: {kind: Cat}}]
    Puppy:
      allOf:
        - $ref: '#/components/schemas/Dog'
        - {properties: {weeks: {type: integer}}, required: [weeks]}
    Fish:
      x-discriminator-value: fish
      allOf: [{$ref: '#/components/schemas/Pet'}]
    Home:
      properties:
        pets: {type: array, items: {$ref: '#/components/schemas/Pet'}}
        best: {allOf: [{$ref: '#/components/schemas/Pet'}], nullable: true}
      x-valid: [{pets: [{kind: Cat, lives: 1}], best: null}, {best: {kind: Cat, lives: 1}}]
      x-invalid: [{pets: [{kind: Cat}]}, {best: {kind: Cat}}]

    # A list of branches that do not declare the tag, with a partial mapping by name and by reference.
    Payment:
      nullable: true
      properties: {note: {type: string}}
      anyOf:
        - $ref: '#/components/schemas/Card'
        - $ref: '#/components/schemas/Cash'
        - $ref: '#/components/schemas/Voucher'
      discriminator:
        propertyName: method
        mapping: {visa: Card, amex: '#/components/schemas/Card', cash: Cash}
      x-valid: [{method: visa, number: 1, note: a}, {method: amex, number: 1}, {method: Voucher}, null]
      x-invalid: [{method: Card, number: 1}, {method: visa}, {number: 1}]
    Card:
      type: object
      properties: {number: {type: integer}}
      required: [number]
    Cash: {type: object}
    Voucher: {type: object, properties: {code: {type: string}}}
    Receipt:
      allOf:
        - $ref: '#/components/schemas/Shape'
        - {properties: {id: {type: integer}}, required: [id]}
      x-valid: [{sides: 0, radius: 1, id: 1}]
      x-invalid: [{sides: 0, id: 1}, {sides: 0, radius: 1}]

    # A parent that lists its heirs, with numbers for tags.
    Shape:
      type: object
      properties: {sides: {type: integer}}
      oneOf: [{$ref: '#/components/schemas/Circle'}, {$ref: '#/components/schemas/Square'}]
      discriminator: {propertyName: sides, mapping: {0: Circle, 4: Square}}
      x-valid: [{sides: 0, radius: 1}, {sides: 4}]
      x-invalid: [{sides: 0}, {sides: '4'}, {sides: 3}]
    Circle:
      allOf:
        - $ref: '#/components/schemas/Shape'
        - {properties: {radius: {type: number}}, required: [radius]}
    Square:
      allOf: [{$ref: '#/components/schemas/Shape'}]

    # Branches that list their own tags.
    Event:
      oneOf:
        - $ref: '#/components/schemas/Started'
        - {type: object, properties: {type: {type: string, enum: [stop, halt]}}}
      discriminator: {propertyName: type}
      x-valid: [{type: begin}, {type: halt}]
      x-invalid: [{type: Started}, {}]
    Started:
      type: object
      properties: {type: {type: string, enum: [begin]}}
      additionalProperties: false

    Sizes:
      type: object
      properties:
        small: {type: integer, format: int32, minimum: 0}
        large: {type: integer, format: int64}
        quoted: {type: string, format: int64}
        data: {type: string, format: byte}
        secret: {type: string, format: password}
        at: {type: string, format: dateTime}
        phone: {type: string, format: phone}
      x-valid: [{small: 2147483647, large: -9223372036854775808, quoted: '9223372036854775807', data: aGk=}]
      x-invalid:
        - {small: 2147483648}
        - {small: -1}
        - {large: 9223372036854775808}
        - {quoted: '9223372036854775808'}
        - {data: a}
        - {at: soon}

    Scalars:
      type: object
      required: [200]
      properties:
        200: {type: string, enum: [NO, 010, 1.10, 1e3, true, 0x1F, 12:30, NULL, 2024-01-01]}
        code: {allOf: [{$ref: '#/components/schemas/Code'}], enum: [007]}
        either: {type: string, oneOf: [{enum: [1.0]}, {enum: [2.0]}]}
        maybe: {type: string, nullable: yes, enum: [on, null]}
        slip: {type: string, enum: [a, null]}
        agreed: {type: boolean, enum: [yes]}
        count: {type: integer, maximum: 1_000}
        zip: {type: string, pattern: 010}
      x-valid:
        - {200: 'NO', code: '007', either: '2.0', maybe: null, agreed: true, count: 1000, zip: '010'}
        - {200: '010', maybe: 'on'}
        - {200: '1.10'}
        - {200: '1e3'}
        - {200: 'true'}
        - {200: '0x1F'}
        - {200: 'NULL'}
      x-invalid: [{200: '1.1'}, {200: 10}, {200: 'NO', count: 1001}, {200: 'NO', slip: null}, {}]
    Code: {type: string, maxLength: 3}

    Foreign:
      type: object
      properties:
        go: {type: string, pattern: '(?i)^[[:alpha:]]{2}-(?P<n>\d)\z'}
        script: {type: string, pattern: '/^ab$/i'}
        ignored: {$ref: '#/components/schemas/Code', maxLength: 1}
      x-valid: [{go: Ab-1, script: AB, ignored: abc}]
      x-invalid: [{go: A1-1}, {script: /ab/i}]

    Kubernetes:
      type: object
      properties:
        port: {x-kubernetes-int-or-string: true, nullable: true}
        share:
          x-kubernetes-int-or-string: true
          anyOf: [{type: integer}, {type: string}]
          pattern: '^[0-9]+%$'
        old: {type: string, format: int-or-string}
        free: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {a: {type: integer}}}
        any: {x-kubernetes-preserve-unknown-fields: true}
        inner: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
        modes: {type: array, x-kubernetes-list-type: set, items: {type: string, enum: [a, b]}}
      x-valid:
        - {port: null, share: 5, old: 80, free: {a: 1, b: 2}, any: [1], modes: [a, b]}
        - {port: http, share: 5%, inner: {apiVersion: v1, kind: Pod, spec: {}}}
      x-invalid: [{port: 1.5}, {share: five}, {old: []}, {inner: {kind: Pod}}, {modes: [a, a]}]

    # Objects that several subschemas describe.
    Extended:
      allOf:
        - $ref: '#/components/schemas/Base'
        - properties: {extra: {type: boolean}, meta: {properties: {b: {type: integer}}}}
      properties: {plain: {$ref: '#/components/schemas/Base'}}
      x-valid: [{id: 1, extra: true, meta: {a: 1, b: 2}, plain: {id: 1, meta: {a: 1}}}]
      x-invalid: [{extra: true}, {id: 1, other: 1}, {id: 1, plain: {id: 1, extra: true}}]
    Base:
      type: object
      properties: {id: {type: integer}, meta: {type: object, properties: {a: {type: integer}}}}
      required: [id]
    Contact:
      type: object
      properties: {name: {type: string}}
      oneOf:
        - {properties: {phone: {type: integer}}, required: [phone]}
        - {properties: {room: {type: integer}}, required: [room]}
      x-valid: [{name: a, phone: 1}, {room: 1}]
      x-invalid: [{phone: 1, room: 1}, {name: a}, {phone: 1, other: 1}]
    Order:
      type: object
      properties:
        saved: {$ref: '#/components/schemas/BankCard'}
        payment:
          type: object
          properties: {amount: {type: integer}}
          oneOf:
            - $ref: '#/components/schemas/BankCard'
            - {properties: {iban: {type: integer}}, required: [iban]}
      x-valid: [{saved: {number: 1}, payment: {amount: 1, number: 1}}, {payment: {iban: 1}}]
      x-invalid: [{saved: {number: 1, amount: 1}}, {payment: {number: 1, iban: 1}}, {payment: {amount: 1}}]
    BankCard: {type: object, properties: {number: {type: integer}}, required: [number]}
