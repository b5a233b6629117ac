openapi: 3.1.0
info:
  title: Mercury
  version: 0.0.0
  description: |
    Talk to Mercury and read what it keeps for you. Every read is scoped to the caller.

    Checks run in this order: the token (401), admission, the input (400), the work. A success is flat, with
    `ok: true` beside its fields; a failure is `{ok: false, error}`. A body is read as JSON whatever its
    `Content-Type`, unknown fields are ignored, and an empty query value counts as missing. Every response
    carries CORS headers, and `OPTIONS` answers 204 without a token.
security:
  - bearer: []
paths:
  /turn:
    post:
      operationId: turn
      summary: Send a message and stream the answer
      description: |
        Turns of one conversation run in order. Closing the connection aborts the answer; what there was of it
        is kept and marked `interrupted`. Text that starts with a command, such as `/help`, is answered by one
        `final` and is not archived.

        A frame is `event: NAME`, LF, `data: ` and one line of JSON, LF, LF. Lines that start with `:` are
        comments: they keep the stream alive and say what it is waiting for. The last event is `final` or `error`.

        | Event | Data |
        |---|---|
        | `reasoning` | `{chunk, id}` |
        | `reasoning_end` | `{id, failed}` |
        | `text` | `{chunk}` |
        | `tool` | `{label, detail?, toolCallId, name}` |
        | `tool_finish` | `{toolCallId, outcome}`: `success` or `failed` |
        | `final` | `{text, interrupted?}`, sent once the turn is stored |
        | `error` | `{message}`, translated |
      parameters:
        - $ref: "#/components/parameters/AcceptLanguage"
        - $ref: "#/components/parameters/TimeZone"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                text:
                  type: string
                  maxLength: 100000
                  description: The message. Required unless a flag is set.
                conversationId:
                  description: Chosen by the client. Without one, the turn leaves no transcript.
                  $ref: "#/components/schemas/ConversationId"
                opening:
                  type: boolean
                  description: Mercury speaks first, to ask for a name. If it has one, `final` is empty.
            example: { text: Hello!, conversationId: first }
      responses:
        "200":
          description: The turn's events.
          headers:
            Content-Language: { $ref: "#/components/headers/ContentLanguage" }
          content:
            text/event-stream: {}
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "429": { $ref: "#/components/responses/TooMany" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /conversation:
    parameters:
      - name: id
        in: query
        required: true
        schema: { $ref: "#/components/schemas/ConversationId" }
    get:
      operationId: readConversation
      summary: Read a transcript, oldest first
      description: An id that the caller does not have gives an empty transcript.
      parameters:
        - name: limit
          in: query
          description: At most 1000 are returned.
          schema: { type: integer, minimum: 1, default: 200 }
        - $ref: "#/components/parameters/Offset"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [ok, title, messages, nextOffset]
                properties:
                  ok: { const: true }
                  title: { type: [string, "null"] }
                  messages:
                    type: array
                    items:
                      type: object
                      required: [role, content, timestamp]
                      properties:
                        role: { enum: [user, assistant] }
                        content: { type: string }
                        timestamp: { type: string, format: date-time }
                        interrupted: { const: true, description: The turn was stopped or failed. }
                  nextOffset: { type: [string, "null"] }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "503": { $ref: "#/components/responses/Unavailable" }
    patch:
      operationId: renameConversation
      summary: Give a conversation a title
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [title]
              properties:
                title: { type: string, minLength: 1, maxLength: 100 }
      responses:
        "200":
          description: The saved title.
          content:
            application/json:
              schema:
                type: object
                required: [ok, title]
                properties:
                  ok: { const: true }
                  title: { type: string }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "404": { $ref: "#/components/responses/NotFound" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
    delete:
      operationId: deleteConversation
      summary: Delete a conversation, and stop its running turn
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "404": { $ref: "#/components/responses/NotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /conversations:
    get:
      operationId: listConversations
      summary: List the caller's conversations on this surface, newest first
      parameters:
        - name: limit
          in: query
          description: At most 1000 are returned.
          schema: { type: integer, minimum: 1, default: 50 }
        - $ref: "#/components/parameters/Offset"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                required: [ok, conversations, nextOffset]
                properties:
                  ok: { const: true }
                  conversations:
                    type: array
                    items:
                      type: object
                      required: [conversationId, title, lastTimestamp, preview]
                      properties:
                        conversationId: { $ref: "#/components/schemas/ConversationId" }
                        title: { type: [string, "null"] }
                        lastTimestamp: { type: string, format: date-time }
                        preview: { type: string, description: "The newest message, cut at 120 characters." }
                  nextOffset: { type: [string, "null"] }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /me:
    get:
      operationId: readMe
      summary: Read the caller's settings
      responses:
        "200":
          description: Each is null until the person says.
          content:
            application/json:
              schema:
                allOf: [$ref: "#/components/schemas/Me"]
                required: [name, language, timeZone]
        "401": { $ref: "#/components/responses/Unauthorized" }
        "503": { $ref: "#/components/responses/Unavailable" }
    patch:
      operationId: changeMe
      summary: Save one or more settings
      description: All are saved, or none. `auto` clears a language or a time zone.
      parameters:
        - $ref: "#/components/parameters/AcceptLanguage"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              minProperties: 1
              properties:
                name: { type: string, minLength: 1, maxLength: 100 }
                language: { type: string, description: A code or a name., examples: [it] }
                timeZone: { type: string, description: "An IANA name, in any case.", examples: [Europe/Rome] }
      responses:
        "200":
          description: The settings that were sent, as saved.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Me" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /health:
    get:
      operationId: health
      summary: See what Mercury can reach
      responses:
        "200":
          description: The same for everyone, and 200 whatever is down.
          content:
            application/json:
              schema:
                type: object
                required:
                  - ok
                  - uptimeSeconds
                  - memory
                  - conversationStoreReachable
                  - vectorIndexReachable
                  - modelReachable
                  - qdrantReachable
                  - ollamaReachable
                properties:
                  ok: { const: true }
                  uptimeSeconds: { type: number }
                  memory:
                    type: object
                    required: [rss]
                    properties:
                      rss: { type: integer, description: Bytes. }
                  conversationStoreReachable: { type: boolean }
                  vectorIndexReachable: { type: boolean, description: False when there is no index. }
                  modelReachable: { type: boolean }
                  qdrantReachable: { type: boolean, description: The same as vectorIndexReachable. }
                  ollamaReachable: { type: boolean, description: The same as modelReachable. }
        "401": { $ref: "#/components/responses/Unauthorized" }
  /version:
    get:
      operationId: version
      summary: Read the version
      security: []
      responses:
        "200":
          description: The version.
          content:
            application/json:
              schema:
                type: object
                required: [ok, version]
                properties:
                  ok: { const: true }
                  version: { type: string, pattern: '^\d+\.\d+\.\d+$' }
  /openapi.yaml:
    get:
      operationId: openapi
      summary: Read this document
      security: []
      responses:
        "200":
          description: This document.
          content:
            text/yaml: {}
components:
  securitySchemes:
    bearer: { type: http, scheme: bearer }
  parameters:
    AcceptLanguage:
      name: Accept-Language
      in: header
      description: Counts until the person saves a language. A bad value is ignored.
      schema: { type: string }
    TimeZone:
      name: X-Time-Zone
      in: header
      description: An IANA name. Counts until the person saves a zone. A bad value is ignored.
      schema: { type: string }
    Offset:
      name: offset
      in: query
      description: The `nextOffset` of the previous page.
      schema: { type: string }
  headers:
    ContentLanguage:
      description: The language of the text that Mercury itself wrote.
      required: true
      schema: { type: string }
  schemas:
    ConversationId: { type: string, pattern: "^[A-Za-z0-9_-]{1,128}$" }
    Me:
      type: object
      required: [ok]
      properties:
        ok: { const: true }
        name: { type: [string, "null"] }
        language: { type: [string, "null"] }
        timeZone: { type: [string, "null"] }
    Failure:
      type: object
      required: [ok, error]
      properties:
        ok: { const: false }
        error: { type: string }
        reason: { enum: [unavailable] }
  responses:
    Done:
      description: Done.
      content:
        application/json:
          schema:
            type: object
            required: [ok]
            properties:
              ok: { const: true }
    BadInput:
      description: The input is wrong; `error` names the cause.
      content: &failure
        application/json:
          schema: { $ref: "#/components/schemas/Failure" }
    Unauthorized:
      description: The token is missing or was refused.
      headers:
        WWW-Authenticate: { required: true, schema: { const: Bearer } }
      content: *failure
    NotFound:
      description: The caller has no such thing.
      content: *failure
    TooLarge:
      description: The body is over 2 MiB, or the text over 100,000 characters.
      content: *failure
    TooMany:
      description: Too many requests in a short time, or too many turns waiting in the conversation.
      headers:
        Retry-After: { required: true, schema: { type: integer } }
      content: *failure
    Unavailable:
      description: Something that Mercury depends on is down.
      content: *failure
