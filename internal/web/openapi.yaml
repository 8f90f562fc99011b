openapi: 3.0.3
info:
  title: leat
  version: "1"
  description: |
    A node's HTTP port. Any node serves any topic. A node with credentials speaks HTTPS and
    needs a token; an open one ignores tokens. A request from a web page of another origin gets 403,
    except that `--allow-origin` opens the WARP socket and lanes to it.
servers:
  - url: /
security:
  - bearer: []
  - basic: []
  - {}

paths:
  /topics/{topic}/records:
    parameters:
      - $ref: "#/components/parameters/topic"
    post:
      operationId: produce
      summary: Store records
      description: The body is one record, untouched, or one a line. Blank lines are passed over.
      parameters:
        - {name: key, in: query, description: The key of every record., schema: {type: string}}
        - {name: key-separator, in: query, description: Each line is a key and a value with this between., schema: {type: string, minLength: 1}}
        - {name: header, in: query, description: KEY=VALUE; a header for every record., schema: {type: array, items: {type: string}}}
        - {name: partition, in: query, description: "By default a key picks it, and records without one take turns.", schema: {type: integer, minimum: 0}}
        - name: format
          in: query
          description: |
            `raw` is one record, `lines` a value a line, and `jsonl` a whole record a line, as consuming gives
            them. The default is `lines` for application/x-ndjson, and otherwise `raw`.
          schema: {type: string, enum: [raw, lines, jsonl]}
        - $ref: "#/components/parameters/smartmodule"
        - $ref: "#/components/parameters/param"
        - $ref: "#/components/parameters/aggregate-initial"
        - $ref: "#/components/parameters/transform"
        - $ref: "#/components/parameters/on-error"
      requestBody:
        content:
          application/x-ndjson: {}
          "*/*": {}
      responses:
        "200":
          description: Every record is acknowledged.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Outcome"}
        "401": {$ref: "#/components/responses/Failure"}
        "403": {$ref: "#/components/responses/Failure"}
        "4XX": {$ref: "#/components/responses/ProduceFailure"}
        "5XX": {$ref: "#/components/responses/ProduceFailure"}
    get:
      operationId: consume
      summary: Read records
      description: |
        It changes nothing. With `Accept: text/event-stream` the records come as server-sent events, whose IDs
        are positions. An error after the status line goes last in the body, as a Failure on a line or in an
        event named `error`, and the response is broken off.
      parameters:
        - $ref: "#/components/parameters/from"
        - {name: after, in: query, description: Go on after this position., schema: {$ref: "#/components/schemas/Position"}}
        - {name: Last-Event-ID, in: header, description: Go on after this position. It beats any other start., schema: {$ref: "#/components/schemas/Position"}}
        - {name: consumer, in: query, description: "Start where this named consumer is, or at the beginning if it is new.", schema: {type: string, minLength: 1}}
        - {name: partition, in: query, description: Read only these., schema: {type: array, items: {type: integer, minimum: 0}}}
        - {name: count, in: query, description: Stop after this many records., schema: {type: integer, minimum: 1}}
        - {name: follow, in: query, description: Stay open for new records. Events do unless it is false., schema: {type: boolean}}
        - {name: format, in: query, description: "`raw` gives only the values.", schema: {type: string, enum: [jsonl, raw], default: jsonl}}
        - {name: delimiter, in: query, description: What follows each raw value; by default a newline., schema: {type: string}}
        - {name: positions, in: query, description: "Give each record its position, as `consumer` and `after` do.", schema: {type: boolean}}
        - $ref: "#/components/parameters/smartmodule"
        - $ref: "#/components/parameters/param"
        - $ref: "#/components/parameters/aggregate-initial"
        - $ref: "#/components/parameters/transform"
        - $ref: "#/components/parameters/on-error"
      responses:
        "200":
          description: Records, in order within each partition. A line, or an event's data, is a Record.
          content:
            application/x-ndjson:
              schema: {$ref: "#/components/schemas/Records"}
            text/event-stream:
              schema: {$ref: "#/components/schemas/Records"}
            application/octet-stream:
              schema: {type: string, format: binary}
        "4XX": {$ref: "#/components/responses/Failure"}
        "5XX": {$ref: "#/components/responses/Failure"}

  /topics/{topic}/consumers/{consumer}:
    post:
      operationId: moveConsumer
      summary: Store a named consumer's position
      parameters:
        - $ref: "#/components/parameters/topic"
        - {name: consumer, in: path, required: true, schema: {type: string}}
        - {name: position, in: query, description: That of the last record that is finished., schema: {$ref: "#/components/schemas/Position"}}
        - $ref: "#/components/parameters/from"
      responses:
        "204": {description: It is stored.}
        "4XX": {$ref: "#/components/responses/Failure"}
        "5XX": {$ref: "#/components/responses/Failure"}

  /topics/{topic}/groups/{group}/records:
    post:
      operationId: poll
      summary: Acknowledge a group member's last records, and get its next
      description: Without `ack` it joins as a new member, whose later requests must reach the same node within 30 seconds of each other.
      parameters:
        - $ref: "#/components/parameters/topic"
        - {name: group, in: path, required: true, schema: {type: string}}
        - {name: ack, in: query, description: The Leat-Ack of the last reply. To repeat a request gets the same reply., schema: {type: string, minLength: 1}}
        - {name: leave, in: query, description: Acknowledge and leave the group., schema: {type: boolean}}
        - {name: count, in: query, description: About the most records to give., schema: {type: integer, minimum: 1, default: 1000}}
        - {name: wait, in: query, description: How long to wait for a record; up to 30s., schema: {type: string, default: 5s}}
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/smartmodule"
        - $ref: "#/components/parameters/param"
        - $ref: "#/components/parameters/aggregate-initial"
        - $ref: "#/components/parameters/transform"
        - $ref: "#/components/parameters/on-error"
      responses:
        "200":
          description: A Record a line, or none.
          headers:
            Leat-Ack: {required: true, description: The next request's `ack`., schema: {type: string}}
          content:
            application/x-ndjson:
              schema: {$ref: "#/components/schemas/Records"}
        "204": {description: The member has left.}
        "4XX": {$ref: "#/components/responses/Failure"}
        "5XX": {$ref: "#/components/responses/Failure"}

  /healthz:
    get:
      operationId: health
      summary: Whether the process answers
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "403": {$ref: "#/components/responses/Failure"}
  /readyz:
    get:
      operationId: readiness
      summary: Whether the node serves clients
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "403": {$ref: "#/components/responses/Failure"}
        "503": {$ref: "#/components/responses/Text"}
  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics, of the node and of the topics that the caller may see
      responses:
        "200": {$ref: "#/components/responses/Text"}
        "4XX": {$ref: "#/components/responses/Failure"}
        "5XX": {$ref: "#/components/responses/Failure"}
  /debug/pprof/{name}:
    get:
      operationId: profile
      summary: A Go profile, for an admin
      parameters:
        - {name: name, in: path, required: true, description: "`profile`, `trace`, `heap`, `allocs`, `goroutine` or `threadcreate`.", schema: {type: string}}
        - {name: seconds, in: query, description: How long to profile or trace., schema: {type: integer}}
        - {name: debug, in: query, description: Above 0 for text., schema: {type: integer}}
      responses:
        "200":
          description: The profile.
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
            text/plain:
              schema: {type: string}
        "400": {$ref: "#/components/responses/Text"}
        "404": {$ref: "#/components/responses/Text"}
        "500": {$ref: "#/components/responses/Text"}
        "4XX": {$ref: "#/components/responses/Failure"}
        "5XX": {$ref: "#/components/responses/Failure"}
  /:
    get:
      operationId: warp
      summary: Open a WARP socket
      description: A WebSocket upgrade, for linking to and commanding the lanes of Web Agents.
      parameters:
        - {name: token, in: query, description: "The token, for a client that cannot set a header.", schema: {type: string}}
      responses:
        "101":
          description: The connection speaks WARP from here on.
        "401": {$ref: "#/components/responses/Failure"}
        "403": {$ref: "#/components/responses/Failure"}
        "4XX": {$ref: "#/components/responses/Text"}
        "5XX": {$ref: "#/components/responses/Failure"}

  /agents/{node}:
    get:
      operationId: getLane
      summary: Read a lane of a Web Agent
      description: It has every write that was committed before the request.
      parameters:
        - {name: node, in: path, required: true, description: "The node URI without its first slash, such as `unit/0`.", schema: {type: string}}
        - {name: lane, in: query, required: true, schema: {type: string}}
      responses:
        "200":
          description: A value lane's value, which is null if it has none, or an object with a map's entries.
          content:
            application/json:
              schema: {nullable: true}
        "4XX": {$ref: "#/components/responses/Failure"}
        "5XX": {$ref: "#/components/responses/Failure"}

  /subjects:
    get:
      operationId: listSubjects
      tags: [registry]
      summary: List subjects
      parameters:
        - {$ref: "#/components/parameters/registry-subjectPrefix"}
        - {$ref: "#/components/parameters/registry-deleted"}
        - {$ref: "#/components/parameters/registry-deletedOnly"}
        - {$ref: "#/components/parameters/registry-offset"}
        - {$ref: "#/components/parameters/registry-limit"}
      responses: {"200": {$ref: "#/components/responses/RegistryWords"}, default: {$ref: "#/components/responses/RegistryFailure"}}
  /subjects/{subject}:
    parameters: [{$ref: "#/components/parameters/registry-subject"}]
    post:
      operationId: lookUpSchema
      tags: [registry]
      summary: Find the version that has a schema
      parameters:
        - {$ref: "#/components/parameters/registry-normalize"}
        - {$ref: "#/components/parameters/registry-deleted"}
      requestBody: {$ref: "#/components/requestBodies/RegistrySchema"}
      responses: {"200": {$ref: "#/components/responses/RegistrySchema"}, default: {$ref: "#/components/responses/RegistryFailure"}}
    delete:
      operationId: deleteSubject
      tags: [registry]
      summary: Delete a subject's versions
      parameters:
        - {$ref: "#/components/parameters/registry-permanent"}
      responses: {"200": {$ref: "#/components/responses/RegistryNumbers"}, default: {$ref: "#/components/responses/RegistryFailure"}}
  /subjects/{subject}/versions:
    parameters: [{$ref: "#/components/parameters/registry-subject"}]
    get:
      operationId: listVersions
      tags: [registry]
      summary: List a subject's versions
      parameters:
        - {$ref: "#/components/parameters/registry-deleted"}
        - {$ref: "#/components/parameters/registry-deletedOnly"}
        - {$ref: "#/components/parameters/registry-offset"}
        - {$ref: "#/components/parameters/registry-limit"}
      responses: {"200": {$ref: "#/components/responses/RegistryNumbers"}, default: {$ref: "#/components/responses/RegistryFailure"}}
    post:
      operationId: registerSchema
      tags: [registry]
      summary: Register a schema
      parameters:
        - {$ref: "#/components/parameters/registry-normalize"}
      requestBody: {$ref: "#/components/requestBodies/RegistrySchema"}
      responses: {"200": {$ref: "#/components/responses/RegistryID"}, default: {$ref: "#/components/responses/RegistryFailure"}}
  /subjects/{subject}/versions/{version}:
    parameters: [{$ref: "#/components/parameters/registry-subject"}, {$ref: "#/components/parameters/registry-version"}]
    get:
      operationId: getVersion
      tags: [registry]
      summary: Get a version
      parameters:
        - {$ref: "#/components/parameters/registry-deleted"}
      responses: {"200": {$ref: "#/components/responses/RegistrySchema"}, default: {$ref: "#/components/responses/RegistryFailure"}}
    delete:
      operationId: deleteVersion
      tags: [registry]
      summary: Delete a version
      parameters:
        - {$ref: "#/components/parameters/registry-permanent"}
      responses: {"200": {$ref: "#/components/responses/RegistryNumber"}, default: {$ref: "#/components/responses/RegistryFailure"}}
  /subjects/{subject}/versions/{version}/schema:
    parameters: [{$ref: "#/components/parameters/registry-subject"}, {$ref: "#/components/parameters/registry-version"}]
    get:
      operationId: getVersionText
      tags: [registry]
      summary: Get a version's schema alone
      parameters:
        - {$ref: "#/components/parameters/registry-deleted"}
      responses: {"200": {$ref: "#/components/responses/RegistryText"}, default: {$ref: "#/components/responses/RegistryFailure"}}
  /subjects/{subject}/versions/{version}/referencedby:
    parameters: [{$ref: "#/components/parameters/registry-subject"}, {$ref: "#/components/parameters/registry-version"}]
    get:
      operationId: listReferrers
      tags: [registry]
      summary: List the IDs of the schemas that refer to a version
      parameters:
        - {$ref: "#/components/parameters/registry-deleted"}
        - {$ref: "#/components/parameters/registry-offset"}
        - {$ref: "#/components/parameters/registry-limit"}
      responses: {"200": {$ref: "#/components/responses/RegistryNumbers"}, default: {$ref: "#/components/responses/RegistryFailure"}}
  /schemas:
    get:
      operationId: listSchemas
      tags: [registry]
      summary: List versions with their schemas
      parameters:
        - {$ref: "#/components/parameters/registry-subjectPrefix"}
        - {$ref: "#/components/parameters/registry-latestOnly"}
        - {$ref: "#/components/parameters/registry-deleted"}
        - {$ref: "#/components/parameters/registry-offset"}
        - {$ref: "#/components/parameters/registry-limit"}
      responses: {"200": {$ref: "#/components/responses/RegistrySchemas"}, default: {$ref: "#/components/responses/RegistryFailure"}}
  /schemas/types:
    get:
      operationId: listSchemaTypes
      tags: [registry]
      summary: List the types of schema
      responses: {"200": {$ref: "#/components/responses/RegistryWords"}, default: {$ref: "#/components/responses/RegistryFailure"}}
  /schemas/ids/{id}:
    parameters: [{$ref: "#/components/parameters/registry-id"}]
    get:
      operationId: getSchema
      tags: [registry]
      summary: Get a schema
      responses: {"200": {$ref: "#/components/responses/RegistrySchema"}, default: {$ref: "#/components/responses/RegistryFailure"}}
  /schemas/ids/{id}/schema:
    parameters: [{$ref: "#/components/parameters/registry-id"}]
    get:
      operationId: getSchemaText
      tags: [registry]
      summary: Get a schema alone
      responses: {"200": {$ref: "#/components/responses/RegistryText"}, default: {$ref: "#/components/responses/RegistryFailure"}}
  /schemas/ids/{id}/subjects:
    parameters: [{$ref: "#/components/parameters/registry-id"}]
    get:
      operationId: listSchemaSubjects
      tags: [registry]
      summary: List the subjects that have a schema
      parameters:
        - {$ref: "#/components/parameters/registry-deleted"}
        - {$ref: "#/components/parameters/registry-offset"}
        - {$ref: "#/components/parameters/registry-limit"}
      responses: {"200": {$ref: "#/components/responses/RegistryWords"}, default: {$ref: "#/components/responses/RegistryFailure"}}
  /schemas/ids/{id}/versions:
    parameters: [{$ref: "#/components/parameters/registry-id"}]
    get:
      operationId: listSchemaVersions
      tags: [registry]
      summary: List the versions that have a schema
      parameters:
        - {$ref: "#/components/parameters/registry-deleted"}
        - {$ref: "#/components/parameters/registry-offset"}
        - {$ref: "#/components/parameters/registry-limit"}
      responses: {"200": {$ref: "#/components/responses/RegistryUses"}, default: {$ref: "#/components/responses/RegistryFailure"}}
  /compatibility/subjects/{subject}/versions:
    parameters: [{$ref: "#/components/parameters/registry-subject"}]
    post:
      operationId: checkSchema
      tags: [registry]
      summary: Check a schema as registering it would
      parameters:
        - {$ref: "#/components/parameters/registry-verbose"}
      requestBody: {$ref: "#/components/requestBodies/RegistrySchema"}
      responses: {"200": {$ref: "#/components/responses/RegistryVerdict"}, default: {$ref: "#/components/responses/RegistryFailure"}}
  /compatibility/subjects/{subject}/versions/{version}:
    parameters: [{$ref: "#/components/parameters/registry-subject"}, {$ref: "#/components/parameters/registry-version"}]
    post:
      operationId: checkSchemaAgainstVersion
      tags: [registry]
      summary: Check a schema against one version
      parameters:
        - {$ref: "#/components/parameters/registry-verbose"}
      requestBody: {$ref: "#/components/requestBodies/RegistrySchema"}
      responses: {"200": {$ref: "#/components/responses/RegistryVerdict"}, default: {$ref: "#/components/responses/RegistryFailure"}}
  /config:
    get:
      operationId: getLevel
      tags: [registry]
      summary: Get the registry's compatibility level
      responses: {"200": {$ref: "#/components/responses/RegistrySetting"}, default: {$ref: "#/components/responses/RegistryFailure"}}
    put:
      operationId: setLevel
      tags: [registry]
      summary: Set the registry's compatibility level
      requestBody: {$ref: "#/components/requestBodies/RegistrySetting"}
      responses: {"200": {$ref: "#/components/responses/RegistrySetting"}, default: {$ref: "#/components/responses/RegistryFailure"}}
    delete:
      operationId: unsetLevel
      tags: [registry]
      summary: Unset the registry's compatibility level
      responses: {"200": {$ref: "#/components/responses/RegistrySetting"}, default: {$ref: "#/components/responses/RegistryFailure"}}
  /config/{subject}:
    parameters: [{$ref: "#/components/parameters/registry-subject"}]
    get:
      operationId: getSubjectLevel
      tags: [registry]
      summary: Get a subject's compatibility level
      parameters:
        - {$ref: "#/components/parameters/registry-defaultToGlobal"}
      responses: {"200": {$ref: "#/components/responses/RegistrySetting"}, default: {$ref: "#/components/responses/RegistryFailure"}}
    put:
      operationId: setSubjectLevel
      tags: [registry]
      summary: Set a subject's compatibility level
      requestBody: {$ref: "#/components/requestBodies/RegistrySetting"}
      responses: {"200": {$ref: "#/components/responses/RegistrySetting"}, default: {$ref: "#/components/responses/RegistryFailure"}}
    delete:
      operationId: unsetSubjectLevel
      tags: [registry]
      summary: Unset a subject's compatibility level
      responses: {"200": {$ref: "#/components/responses/RegistrySetting"}, default: {$ref: "#/components/responses/RegistryFailure"}}
  /mode:
    get:
      operationId: getMode
      tags: [registry]
      summary: Get the registry's mode
      responses: {"200": {$ref: "#/components/responses/RegistrySetting"}, default: {$ref: "#/components/responses/RegistryFailure"}}
    put:
      operationId: setMode
      tags: [registry]
      summary: Set the registry's mode
      parameters:
        - {$ref: "#/components/parameters/registry-force"}
      requestBody: {$ref: "#/components/requestBodies/RegistrySetting"}
      responses: {"200": {$ref: "#/components/responses/RegistrySetting"}, default: {$ref: "#/components/responses/RegistryFailure"}}
  /mode/{subject}:
    parameters: [{$ref: "#/components/parameters/registry-subject"}]
    get:
      operationId: getSubjectMode
      tags: [registry]
      summary: Get a subject's mode
      parameters:
        - {$ref: "#/components/parameters/registry-defaultToGlobal"}
      responses: {"200": {$ref: "#/components/responses/RegistrySetting"}, default: {$ref: "#/components/responses/RegistryFailure"}}
    put:
      operationId: setSubjectMode
      tags: [registry]
      summary: Set a subject's mode
      parameters:
        - {$ref: "#/components/parameters/registry-force"}
      requestBody: {$ref: "#/components/requestBodies/RegistrySetting"}
      responses: {"200": {$ref: "#/components/responses/RegistrySetting"}, default: {$ref: "#/components/responses/RegistryFailure"}}
    delete:
      operationId: unsetSubjectMode
      tags: [registry]
      summary: Unset a subject's mode
      responses: {"200": {$ref: "#/components/responses/RegistrySetting"}, default: {$ref: "#/components/responses/RegistryFailure"}}
  /contexts:
    get:
      operationId: listContexts
      tags: [registry]
      summary: List contexts
      responses: {"200": {$ref: "#/components/responses/RegistryWords"}, default: {$ref: "#/components/responses/RegistryFailure"}}
  /openapi.yaml:
    get:
      operationId: describe
      summary: This file
      responses:
        "200":
          description: This file.
          content:
            application/yaml:
              schema: {type: object}
        "4XX": {$ref: "#/components/responses/Failure"}
        "5XX": {$ref: "#/components/responses/Failure"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    basic: {type: http, scheme: basic, description: The token is the password.}

  parameters:
    topic: {name: topic, in: path, required: true, schema: {type: string}}
    from:
      name: from
      in: query
      description: |
        Where to start in each partition: `beginning`, `end`, an offset, `-N` for the last N records, a time such as
        `2026-03-13T09:15:00Z`, or an age such as `1h`. The default is `beginning`, but `end` for a response that stays open.
      schema: {type: string}
    smartmodule: {name: smartmodule, in: query, description: Pass records through this stored or built-in SmartModule., schema: {type: string, minLength: 1}}
    param: {name: param, in: query, description: KEY=VALUE; a parameter of `smartmodule`., schema: {type: array, items: {type: string}}}
    aggregate-initial: {name: aggregate-initial, in: query, description: "The first total of `smartmodule`, an aggregate.", schema: {type: string}}
    transform:
      name: transform
      in: query
      description: 'A step of a longer chain, as JSON: `{"uses":"regex-filter","with":{"regex":"cat"}}`.'
      schema: {type: array, items: {type: string}}
    on-error:
      name: on-error
      in: query
      description: What becomes of a record that a module refuses. A GET takes no `dead-letter:TOPIC`.
      schema: {type: string, pattern: "^(fail|skip|dead-letter:.+)$"}
    registry-subject: {name: subject, in: path, required: true, schema: {type: string}}
    registry-version: {name: version, in: path, required: true, description: "A number from 1, or `latest` or -1.", schema: {type: string}}
    registry-id: {name: id, in: path, required: true, schema: {type: integer}}
    registry-subjectPrefix: {name: subjectPrefix, in: query, description: Only the subjects that begin so., schema: {type: string}}
    registry-deleted: {name: deleted, in: query, description: Deleted versions count too., schema: {type: boolean}}
    registry-deletedOnly: {name: deletedOnly, in: query, description: Only what has been deleted., schema: {type: boolean}}
    registry-latestOnly: {name: latestOnly, in: query, description: Only each subject's latest version., schema: {type: boolean}}
    registry-offset: {name: offset, in: query, description: How many items to pass over., schema: {type: integer}}
    registry-limit: {name: limit, in: query, description: The most items; -1 is all., schema: {type: integer}}
    registry-normalize: {name: normalize, in: query, description: The order of properties makes no new schema., schema: {type: boolean}}
    registry-permanent: {name: permanent, in: query, description: Forget what has been deleted before., schema: {type: boolean}}
    registry-verbose: {name: verbose, in: query, description: Add `messages`., schema: {type: boolean}}
    registry-defaultToGlobal: {name: defaultToGlobal, in: query, description: Fall back on the registry's setting., schema: {type: boolean}}
    registry-force: {name: force, in: query, description: Enter IMPORT mode even with live versions., schema: {type: boolean}}

  requestBodies:
    RegistrySchema:
      required: true
      content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/RegistrySchema"}}}
    RegistrySetting:
      required: true
      content: {application/vnd.schemaregistry.v1+json: {schema: {$ref: "#/components/schemas/RegistrySetting"}}}

  responses:
    RegistrySchema:
      description: A schema. Asked for by subject, it has its subject, version and ID.
      content:
        application/vnd.schemaregistry.v1+json:
          schema: {$ref: "#/components/schemas/RegistrySchema"}
    RegistrySchemas:
      description: Versions, with their schemas.
      content:
        application/vnd.schemaregistry.v1+json:
          schema: {type: array, items: {$ref: "#/components/schemas/RegistrySchema"}}
    RegistryText:
      description: The schema's own JSON.
      content:
        application/vnd.schemaregistry.v1+json:
          schema: {}
    RegistryID:
      description: The schema's ID.
      content:
        application/vnd.schemaregistry.v1+json:
          schema: {type: object, required: [id], properties: {id: {type: integer}}}
    RegistryWords:
      description: Names.
      content:
        application/vnd.schemaregistry.v1+json:
          schema: {type: array, items: {type: string}}
    RegistryNumber:
      description: The version.
      content:
        application/vnd.schemaregistry.v1+json:
          schema: {type: integer}
    RegistryNumbers:
      description: Versions or IDs.
      content:
        application/vnd.schemaregistry.v1+json:
          schema: {type: array, items: {type: integer}}
    RegistryUses:
      description: Versions.
      content:
        application/vnd.schemaregistry.v1+json:
          schema: {type: array, items: {type: object, properties: {subject: {type: string}, version: {type: integer}}}}
    RegistryVerdict:
      description: Whether the schema is compatible.
      content:
        application/vnd.schemaregistry.v1+json:
          schema: {type: object, required: [is_compatible], properties: {is_compatible: {type: boolean}, messages: {type: array, items: {type: string}}}}
    RegistrySetting:
      description: The setting; after DELETE, the one before.
      content:
        application/vnd.schemaregistry.v1+json:
          schema: {$ref: "#/components/schemas/RegistrySetting"}
    RegistryFailure:
      description: The status is the first three digits of `error_code`.
      content:
        application/vnd.schemaregistry.v1+json:
          schema: {type: object, required: [error_code, message], properties: {error_code: {type: integer}, message: {type: string}}}
    Text:
      description: Plain text.
      content:
        text/plain:
          schema: {type: string}
    Failure:
      description: The request has failed.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Failure"}
    ProduceFailure:
      description: Not every record is acknowledged. Without counts, none was read.
      content:
        application/json:
          schema:
            anyOf:
              - allOf: [{$ref: "#/components/schemas/Outcome"}, {type: object, required: [error]}]
              - $ref: "#/components/schemas/Failure"

  schemas:
    RegistrySchema:
      type: object
      required: [schema]
      properties:
        schema: {type: string, description: The schema's JSON.}
        schemaType: {type: string, enum: [AVRO]}
        references:
          type: array
          items: {type: object, properties: {name: {type: string}, subject: {type: string}, version: {type: integer}}}
        subject: {type: string}
        version: {type: integer}
        id: {type: integer, description: Registering takes one only in IMPORT mode.}
    RegistrySetting:
      type: object
      properties:
        compatibility: {type: string, description: With PUT.}
        compatibilityLevel: {type: string, description: With GET and DELETE.}
        mode: {type: string, enum: [READWRITE, READONLY, READONLY_OVERRIDE, IMPORT]}
    Position: {type: string, maxLength: 8000, pattern: "^[A-Za-z0-9_.-]+$", description: A place in all of a topic's partitions. Pass it on as it came.}
    Problem:
      type: object
      additionalProperties: false
      required: [reason, message]
      properties:
        reason: {type: string, example: topic_not_found}
        message: {type: string}
    Failure:
      type: object
      additionalProperties: false
      required: [error]
      properties:
        error: {$ref: "#/components/schemas/Problem"}
    Outcome:
      type: object
      additionalProperties: false
      required: [lines, stored, partitions]
      properties:
        error: {$ref: "#/components/schemas/Problem"}
        lines: {type: integer, description: "How many lines, from the top, are dealt with in full. A raw body is one."}
        stored: {type: integer, description: How many records are acknowledged.}
        maybe_stored: {type: integer, description: How many more may be in the topic.}
        skipped: {type: integer, description: How many records `on-error` went past.}
        partitions:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [partition, stored, first_offset, last_offset]
            properties:
              partition: {type: integer}
              stored: {type: integer}
              first_offset: {type: integer, format: int64}
              last_offset: {type: integer, format: int64, description: Other requests' records may lie between the two.}
    Records:
      description: A sequence, with an item in each line or event. Only the last can be a Failure.
      type: array
      items:
        oneOf: [{$ref: "#/components/schemas/Record"}, {$ref: "#/components/schemas/Failure"}]
    Record:
      type: object
      description: Bytes that are not UTF-8 go under `key_base64` or `value_base64` instead.
      additionalProperties: false
      required: [partition, offset, time, headers]
      properties:
        partition: {type: integer}
        offset: {type: integer, format: int64}
        time:
          description: Unix milliseconds beyond the years of RFC 3339.
          oneOf: [{type: string, format: date-time}, {type: integer, format: int64}]
        key: {type: string, nullable: true}
        key_base64: {type: string, format: byte}
        value: {type: string, nullable: true}
        value_base64: {type: string, format: byte}
        headers:
          type: array
          items:
            type: object
            additionalProperties: false
            properties:
              key: {type: string}
              key_base64: {type: string, format: byte}
              value: {type: string, nullable: true}
              value_base64: {type: string, format: byte}
        position: {$ref: "#/components/schemas/Position"}
