openapi: 3.1.0
info:
  title: Mercury
  version: 0.0.0
  description: |
    Talk to Mercury and read what it keeps for you. Every read is scoped to the caller.

    Checks run in this order: the token (401), admission (403, 503), the input (400), the work. A success is flat, with
    `ok: true` beside its fields; a failure is `{ok: false, error}`. A body is read as JSON whatever its
    `Content-Type`, unknown fields are ignored, and an empty query value counts as missing. Every response
    carries CORS headers, and `OPTIONS` answers 204 without a token.

    The same tokens open `/v1`, which follows OpenAI's API, and `/mcp`, which follows the Model Context Protocol. This
    document leaves both out.
security:
  - bearer: []
paths:
  /turn:
    post:
      operationId: turn
      summary: Send a message and stream the answer
      description: |
        Turns of one conversation run in order. Unless it is detached, closing the connection aborts the answer; what there
        was of it is kept and marked `interrupted`. Text that starts with a command, such as `/help`, is answered by one
        `final` and is not archived. Nor is a confirmation token or a link code, which code settles without the model.

        A frame is `event: NAME`, LF, `data: ` and one line of JSON, LF, LF. Lines that start with `:` are
        comments: they keep the stream alive and say what it is waiting for. The last event is `final` or `error`.

        | Event | Data |
        |---|---|
        | `reasoning` | `{chunk, id}` |
        | `reasoning_end` | `{id, failed}` |
        | `text` | `{chunk}` |
        | `tool` | `{label, detail?, toolCallId, name}` |
        | `tool_finish` | `{toolCallId, outcome}`: `success`, `failed` or `pending` |
        | `pending` | `{command, token, choices[{token, label}], offer?, id?}`. `command` is the summary; `token` is the first choice's. An `offer` follows an answer. A stored turn adds the `id` |
        | `login` | `{service, url}` |
        | `advisor` | `{text}`, a note to the model, to show muted |
        | `final` | `{text, pendingNote?, interrupted?, notices?, file?{name, text}, files?[{id, name, type}], sources?[Citation]}`, sent once the turn is stored |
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
                resume:
                  type: boolean
                  description: Hear the model's answer after `/confirm` said `resume`.
                decision:
                  description: Settles a staged action as `/confirm` does, and streams the outcome as a turn.
                  type: object
                  required: [id]
                  properties:
                    id: { type: string, minLength: 1 }
                    choice: { type: integer, minimum: 0, default: 0 }
                    decline: { type: boolean }
                messageId: { $ref: "#/components/schemas/MessageId" }
                detach: { $ref: "#/components/schemas/Detach" }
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
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "429": { $ref: "#/components/responses/TooMany" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /turn/files:
    post:
      operationId: turnWithFiles
      summary: Send a message with files and stream the answer
      description: |
        As `/turn`, but the body is a form. A file that cannot be read is explained in the `notices` of `final`,
        or in its `text` if no file could be read; the model is then not asked, and only a stored turn is kept.
        Before the answer, a `transcript` event `{name, text}` gives what was heard in each recording.
      parameters:
        - $ref: "#/components/parameters/AcceptLanguage"
        - $ref: "#/components/parameters/TimeZone"
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [file]
              properties:
                file:
                  type: array
                  maxItems: 10
                  description: By default, at most 20 MB each and 60 MB together.
                  items: { type: string, format: binary }
                text: { type: string, maxLength: 100000 }
                conversationId: { $ref: "#/components/schemas/ConversationId" }
                messageId: { $ref: "#/components/schemas/MessageId" }
                detach: { $ref: "#/components/schemas/Detach" }
      responses:
        "200":
          description: The turn's events.
          headers:
            Content-Language: { $ref: "#/components/headers/ContentLanguage" }
          content:
            text/event-stream: {}
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "429": { $ref: "#/components/responses/TooMany" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /turn/events:
    get:
      operationId: followTurn
      summary: Stream a stored turn from its start, on any replica
      description: |
        A stream that ends without `final` or `error` was cut, or the turn is being started again after a restart.
        Ask again, and discard what the earlier stream brought.
      parameters:
        - { name: conversationId, in: query, required: true, schema: { $ref: "#/components/schemas/ConversationId" } }
        - name: messageId
          in: query
          description: That turn, even if it has finished. Without one, the oldest that has not.
          schema: { $ref: "#/components/schemas/MessageId" }
      responses:
        "200":
          description: The events, as for `/turn`.
          content:
            text/event-stream: {}
        "204": { description: There is no such turn. }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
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
        - name: from
          in: query
          description: With `end`, the pages go from the newest back. Each is still oldest first.
          schema: { enum: [end] }
        - { name: turns, in: query, description: "Adds `turns`, `pending` and `revision`.", schema: { type: boolean } }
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
                        position: { type: integer, description: "With `from=end`: its place, from 1." }
                        messageId: { type: string, description: That of the stored turn which asked this. }
                        aside: { enum: [advisor, model], description: "A row to show muted, which no model wrote as an answer." }
                        interrupted: { const: true, description: The turn was stopped or failed. }
                        sources: { type: array, items: { $ref: "#/components/schemas/Citation" } }
                        files:
                          type: array
                          description: The files that were made for this answer.
                          items:
                            type: object
                            required: [id, name, type]
                            properties: { id: { type: string }, name: { type: string }, type: { type: string } }
                        attachments:
                          type: array
                          items:
                            type: object
                            required: [name, kind]
                            properties:
                              name: { type: string }
                              kind: { enum: [image, document, voice] }
                              transcript: { type: string, description: What was heard in a recording. }
                  turns: { type: array, description: The newest 100 stored turns., items: { $ref: "#/components/schemas/Turn" } }
                  pending: { type: array, description: Its staged actions., items: { $ref: "#/components/schemas/Confirmation" } }
                  revision: { type: integer, description: "When it changes, earlier pages may have changed too." }
                  nextOffset: { type: [string, "null"] }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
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
        "403": { $ref: "#/components/responses/NotAdmitted" }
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
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /conversation/read:
    post:
      operationId: markRead
      summary: Mark the reminders in a conversation as read
      parameters:
        - { name: id, in: query, required: true, schema: { $ref: "#/components/schemas/ConversationId" } }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [position]
              properties:
                position: { type: integer, minimum: 0, maximum: 2147483647, description: The last that was seen. }
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "413": { $ref: "#/components/responses/TooLarge" }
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
        - { name: q, in: query, description: "Only those whose title, or else first words, has every word.", schema: { type: string } }
        - { name: turns, in: query, description: Adds `answering`., schema: { type: boolean } }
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
                        firstWords: { type: [string, "null"], description: "The first question, cut alike." }
                        preview: { type: string, description: "The newest message, cut at 120 characters." }
                  answering:
                    description: The first words of each conversation's unfinished turn. It may have no message yet.
                    type: object
                    additionalProperties: { type: string }
                  nextOffset: { type: [string, "null"] }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /me:
    get:
      operationId: readMe
      summary: Read the caller's settings
      responses:
        "200":
          description: Each is null until the person says.
          headers:
            ETag: { $ref: "#/components/headers/ETag" }
          content:
            application/json:
              schema:
                allOf: [$ref: "#/components/schemas/Me"]
                required: [name, language, timeZone]
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
    patch:
      operationId: changeMe
      summary: Save one or more settings
      description: All are saved, or none. `auto` clears a language or a time zone.
      parameters:
        - $ref: "#/components/parameters/AcceptLanguage"
        - $ref: "#/components/parameters/IfMatch"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              minProperties: 1
              properties:
                name: { type: string, minLength: 1, maxLength: 100 }
                clearName: { type: boolean }
                language: { type: string, description: A code or a name., examples: [it] }
                timeZone: { type: string, description: "An IANA name, in any case.", examples: [Europe/Rome] }
      responses:
        "200":
          description: The settings that were sent, as saved.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Me" }
        "400": { $ref: "#/components/responses/BadInput" }
        "412": { $ref: "#/components/responses/Stale" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /confirm:
    post:
      operationId: confirm
      summary: Confirm or decline a staged action
      description: |
        Name the action by a `token` and its `conversationId`, or by its `id` from `/confirmations`. It is spent
        before it runs, and its other tokens with it. The model is not called.
      parameters:
        - $ref: "#/components/parameters/AcceptLanguage"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              anyOf: [required: [token, conversationId], required: [id]]
              properties:
                token: { type: string, minLength: 1 }
                conversationId: { $ref: "#/components/schemas/ConversationId" }
                id: { type: string, minLength: 1 }
                choice: { type: integer, minimum: 0, default: 0, description: "With `id`, the index of the choice." }
                decline: { type: boolean, default: false }
      responses:
        "200":
          description: What came of it.
          headers:
            Content-Language: { $ref: "#/components/headers/ContentLanguage" }
          content:
            application/json:
              schema:
                type: object
                required: [ok, resolved]
                properties:
                  ok: { const: true }
                  resolved: { type: boolean, description: False if the caller has no such action waiting there. }
                  text: { type: string, description: "Done, declined, or failed and why." }
                  resume: { const: true, description: "The result waits five minutes for a turn with `resume: true`." }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "429": { $ref: "#/components/responses/TooMany" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /confirmations:
    get:
      operationId: listConfirmations
      summary: List the caller's staged actions
      responses:
        "200":
          description: One row per action, with no token.
          content:
            application/json:
              schema:
                type: object
                required: [ok, pending]
                properties:
                  ok: { const: true }
                  pending:
                    type: array
                    items: { $ref: "#/components/schemas/Confirmation" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /time-zones:
    get:
      operationId: listTimeZones
      summary: List the regions' time zones, by today's IANA names
      responses:
        "200":
          description: In alphabetical order.
          content:
            application/json:
              schema:
                type: object
                required: [ok, timeZones]
                properties:
                  ok: { const: true }
                  timeZones: { type: array, items: { type: string } }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /link:
    delete:
      operationId: cancelLink
      summary: Void the caller's link code
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
    post:
      operationId: link
      summary: Get a code that links another account
      description: |
        The other account sends it twice as the text of a turn, within ten minutes. Asking again voids the last.
      responses:
        "200":
          description: The code.
          headers:
            Cache-Control: { required: true, schema: { const: no-store } }
          content:
            application/json:
              schema:
                type: object
                required: [ok, code, expiresAt]
                properties:
                  ok: { const: true }
                  code: { type: string, pattern: "^[a-z0-9]{4}-[a-z0-9]{4}-[a-z0-9]{4}$" }
                  expiresAt: { type: string, format: date-time }
                  links:
                    description: By channel, an address that sends the code there.
                    type: object
                    additionalProperties: { type: string }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /accounts:
    get:
      operationId: listAccounts
      summary: List the caller's accounts and roles
      responses:
        "200":
          description: Oldest first.
          content:
            application/json:
              schema:
                type: object
                required: [ok, accounts, roles]
                properties:
                  ok: { const: true }
                  accounts:
                    type: array
                    items:
                      type: object
                      required: [id, current]
                      properties:
                        id: { type: string }
                        current: { type: boolean }
                  roles: { type: array, items: { type: string } }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
    delete:
      operationId: unlink
      summary: Unlink an account
      description: |
        Within seven days of its link, it takes back the data and the accounts that it brought.
      parameters:
        - name: id
          in: query
          required: true
          description: One of the caller's accounts.
          schema: { type: string, minLength: 1 }
          example: static:owner
      responses:
        "200":
          description: The accounts that left.
          content:
            application/json:
              schema:
                type: object
                required: [ok, unlinked, dataReturned]
                properties:
                  ok: { const: true }
                  unlinked: { type: array, items: { type: string } }
                  dataReturned: { type: boolean }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "409": { $ref: "#/components/responses/Conflict" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /sites:
    get:
      operationId: listSites
      summary: List the sites that are read without asking
      responses:
        "200":
          description: Their hosts.
          content:
            application/json:
              schema:
                type: object
                required: [ok, sites]
                properties:
                  ok: { const: true }
                  sites: { type: array, items: { type: string } }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
    delete:
      operationId: revokeSite
      summary: Have Mercury ask about a site again
      parameters:
        - name: host
          in: query
          required: true
          description: The site.
          schema: { type: string, minLength: 1 }
          example: example.com
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /conversations/search:
    get:
      operationId: searchConversations
      summary: Search all that was said to and by the caller, on every channel
      parameters:
        - $ref: "#/components/parameters/Query"
        - name: limit
          in: query
          description: At most 100 are returned.
          schema: { type: integer, minimum: 1, default: 10 }
      responses:
        "200":
          description: The best first.
          content:
            application/json:
              schema:
                type: object
                required: [ok, hits, byMeaning]
                properties:
                  ok: { const: true }
                  byMeaning: { $ref: "#/components/schemas/ByMeaning" }
                  hits:
                    type: array
                    items:
                      type: object
                      required: [conversationId, channel, role, speaker, content, timestamp]
                      properties:
                        conversationId: { type: string }
                        channel: { type: string }
                        position: { type: integer }
                        role: { enum: [user, assistant] }
                        speaker: { type: [string, "null"] }
                        content: { type: string }
                        timestamp: { type: string, format: date-time }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /instructions:
    get:
      operationId: listInstructions
      summary: List the instruction files, which the model reads even while memory is off
      responses:
        "200":
          description: Each with the text that the model reads.
          content:
            application/json:
              schema:
                type: object
                required: [ok, rows, limit]
                properties:
                  ok: { const: true }
                  limit: { type: integer, description: The characters that the model reads of each. }
                  rows:
                    type: array
                    items:
                      type: object
                      required: [title, text, editable, readable, isCut]
                      properties:
                        title: { type: string, description: Its path. }
                        text: { type: string }
                        editable: { type: boolean }
                        readable: { type: boolean }
                        isCut: { type: boolean }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /import:
    post:
      operationId: import
      summary: Import what `/export` wrote, or an export from ChatGPT or Claude
      description: It is safe to repeat. A person can run one import at a time. Closing the connection stops it.
      parameters:
        - { name: progress, in: query, schema: { type: boolean }, description: "With `true`, the response is a stream of events." }
      requestBody:
        content:
          application/octet-stream:
            schema:
              type: string
              format: binary
              description: JSON Lines of at most 64 MB, or ChatGPT's or Claude's zip or `conversations.json` of at most 10 GB.
      responses:
        "200":
          description: >-
            How many rows were added, known already and skipped. For ChatGPT and Claude, `added` and `known` count messages,
            `skipped` counts conversations that could not be read, and `line` is a conversation's place in the export.
            A stream has `progress` events with `done` and `total`, then `final` with the report, or `error` with a `message`.
          content:
            text/event-stream: {}
            application/json:
              schema:
                type: object
                required: [ok, added, known, skipped, problems]
                properties:
                  ok: { const: true }
                  added: { type: integer }
                  known: { type: integer }
                  skipped: { type: integer }
                  problems:
                    type: array
                    maxItems: 50
                    items:
                      type: object
                      required: [line, reason]
                      properties:
                        line: { type: integer }
                        reason: { type: string }
                  conversations: { type: integer, description: How many are new. Only for ChatGPT and Claude. }
                  leftOut:
                    type: array
                    description: What was not imported. Only for ChatGPT and Claude.
                    items:
                      type: object
                      required: [kind, label, count]
                      properties:
                        kind:
                          enum: [images, attachments, tools, reasoning, hidden, branches, unknown, endings, expired, empty, broken, files]
                        label: { type: string }
                        count: { type: integer }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "409": { $ref: "#/components/responses/Conflict" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "429": { $ref: "#/components/responses/TooMany" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /memory/mentions:
    get:
      operationId: remainingMentions
      summary: List the texts that share a fact's words, and that erasing it would leave
      parameters:
        - { name: id, in: query, required: true, schema: { type: string, minLength: 1 }, example: "seq:1" }
      responses:
        "200":
          description: The newest of each kind.
          content:
            application/json:
              schema:
                type: object
                required: [ok, messages, sessions, pages]
                properties:
                  ok: { const: true }
                  messages: { type: array, items: { type: object }, description: As search hits. }
                  sessions: { type: array, items: { type: object }, description: Each with `id` and `timestamp`. }
                  pages: { type: array, items: { type: string } }
        "409": { $ref: "#/components/responses/MemoryOff" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /memory/search:
    get:
      operationId: searchMemory
      summary: Search facts, pinned rules and sessions, ranked as Recall ranks them
      parameters:
        - $ref: "#/components/parameters/Team"
        - $ref: "#/components/parameters/Query"
        - { name: all, in: query, schema: { type: boolean } }
        - name: limit
          in: query
          description: At most 20 are returned, or 1000 with `all`.
          schema: { type: integer, minimum: 1, default: 10 }
      responses:
        "200":
          description: The best first. A query that matches nothing returns nothing.
          content:
            application/json:
              schema:
                type: object
                required: [ok, pointers, more, byMeaning]
                properties:
                  ok: { const: true }
                  more: { type: boolean }
                  byMeaning: { $ref: "#/components/schemas/ByMeaning" }
                  pointers:
                    type: array
                    items:
                      type: object
                      required: [id, kind, title, reasons]
                      properties:
                        id: { type: string }
                        kind: { enum: [fact, ruling, handoff, session] }
                        title: { type: string }
                        reasons: { type: array, items: { enum: [exact, words, meaning, usage] } }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "409": { $ref: "#/components/responses/MemoryOff" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /memory/record:
    get:
      operationId: readRecord
      summary: Open a fact, a session or a page. This does not count as a use.
      parameters:
        - name: id
          in: query
          required: true
          description: "`seq:N`, `pending:N`, `ledger:N` or `doc:TOPIC`."
          schema: { type: string, minLength: 1 }
          example: seq:1
      responses:
        "200":
          description: The record.
          content:
            application/json:
              schema:
                type: object
                required: [ok, record]
                properties:
                  ok: { const: true }
                  record: { $ref: "#/components/schemas/Record" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "409": { $ref: "#/components/responses/MemoryOff" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /memory/facts:
    post:
      operationId: saveFact
      summary: Save a fact or pin a rule. No asking words are needed.
      parameters:
        - $ref: "#/components/parameters/Team"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              properties:
                text: { type: string, minLength: 1, maxLength: 10000, description: Secrets are refused. }
                pin: { type: boolean }
                keepBoth: { type: boolean, description: Save it even if it contradicts a record. }
                replaces: { $ref: "#/components/schemas/Replaces" }
      responses:
        "201":
          description: Saved, or on record already.
          content:
            application/json:
              schema:
                type: object
                required: [ok, id, notices]
                properties:
                  ok: { const: true }
                  id: { type: string }
                  notices: { type: array, items: { type: string } }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "409": { $ref: "#/components/responses/Contradicts" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
    patch:
      operationId: changeFact
      summary: Correct a fact with `text`, or pin or unpin it with `pinned`
      parameters:
        - { name: id, in: query, required: true, schema: { type: string, minLength: 1 }, example: "seq:1" }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                text: { type: string }
                pinned: { type: boolean }
                keepBoth: { type: boolean, description: Save it even if it contradicts a record. }
                replaces: { $ref: "#/components/schemas/Replaces" }
      responses:
        "200": { $ref: "#/components/responses/Changed" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "409": { $ref: "#/components/responses/Contradicts" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
    delete:
      operationId: retireFact
      summary: Retire a fact. Its words stay as history.
      parameters:
        - { name: id, in: query, required: true, schema: { type: string, minLength: 1 }, example: "seq:1" }
      responses:
        "200": { $ref: "#/components/responses/Changed" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "409": { $ref: "#/components/responses/MemoryOff" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /memory/facts/restore:
    post:
      operationId: restoreFact
      summary: Make a retired fact current again
      parameters:
        - { name: id, in: query, required: true, schema: { type: string, minLength: 1 }, example: "seq:1" }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                keepBoth: { type: boolean, description: Restore it even if it contradicts a record. }
      responses:
        "200": { $ref: "#/components/responses/Changed" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "409": { $ref: "#/components/responses/Contradicts" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /memory/scroll:
    get:
      operationId: scroll
      summary: Page through the caller's messages, session summaries or facts
      parameters:
        - name: collection
          in: query
          required: true
          description: |
            By its configured name. The defaults, with what their payloads hold besides `userId` and `timestamp`:
            `verbatim_archive` (`sessionKey`, `role`, `content`), `episodic_memory` (`sessionKey`, `summary`) and
            `semantic_facts` (`topic`, `value`).
          schema: { type: string, minLength: 1 }
          example: semantic_facts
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
                required: [ok, points, nextOffset]
                properties:
                  ok: { const: true }
                  nextOffset: { type: [string, "null"] }
                  points:
                    type: array
                    items:
                      type: object
                      required: [id, payload]
                      properties:
                        id: { type: string }
                        payload: { type: object, required: [userId, timestamp] }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /files:
    get:
      operationId: getFile
      summary: A chart or file that Mercury made for the caller
      parameters:
        - { name: id, in: query, required: true, schema: { type: string }, description: From the `files` of `final`. }
      responses:
        "200":
          description: The file, as a download.
          content:
            "*/*": {}
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /export:
    get:
      operationId: export
      summary: All that Mercury holds of the caller, as `mercury import` reads it
      responses:
        "200":
          description: One JSON object a line.
          content:
            application/jsonl: {}
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /memory:
    get:
      operationId: memorySummary
      summary: The caller's memory at a glance
      responses:
        "200":
          description: Counts and dates.
          content:
            application/json:
              schema:
                type: object
                required: [ok, folder, sections, stale, archived, history, pinnedChars, maintainedAt, unreadable, byMeaning]
                properties:
                  ok: { const: true }
                  folder: { type: string }
                  sections:
                    type: object
                    description: By the names that `/memory/list` takes.
                    additionalProperties:
                      type: object
                      required: [count, newest]
                      properties:
                        count: { type: integer }
                        newest: { type: [string, "null"] }
                  stale: { type: integer }
                  archived: { type: integer }
                  history: { type: integer }
                  pinnedChars: { type: integer }
                  maintainedAt: { type: [string, "null"] }
                  unreadable: { type: array, items: { type: string } }
                  byMeaning: { $ref: "#/components/schemas/ByMeaning" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "409": { $ref: "#/components/responses/MemoryOff" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /memory/list:
    get:
      operationId: listMemory
      summary: All of one section of memory, newest first
      parameters:
        - $ref: "#/components/parameters/Team"
        - name: section
          in: query
          required: true
          schema: { enum: [facts, pins, pending, retired, topics, lineage, journal, files] }
      responses:
        "200":
          description: Each section has the fields that apply to it.
          content:
            application/json:
              schema:
                type: object
                required: [ok, rows]
                properties:
                  ok: { const: true }
                  rows:
                    type: array
                    items:
                      type: object
                      required: [title]
                      properties:
                        title: { type: string }
                        id: { type: string }
                        timestamp: { type: string, format: date-time }
                        stale: { type: boolean }
                        count: { type: integer }
                        started: { type: string, format: date-time }
                        models: { type: array, items: { type: string } }
                        hasNote: { type: boolean }
                        author: { type: string }
                        text: { type: string }
                        editable: { type: boolean }
                        readable: { type: boolean }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "409": { $ref: "#/components/responses/MemoryOff" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /memory/maintenance:
    post:
      operationId: maintain
      summary: Run maintenance now
      responses:
        "200":
          description: What it did.
          content:
            application/json:
              schema:
                type: object
                required: [ok, filed, merged, split, stale, archived]
                properties:
                  ok: { const: true }
                  filed: { type: integer }
                  merged: { type: integer }
                  split: { type: integer }
                  stale: { type: integer }
                  archived: { type: integer }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "409": { $ref: "#/components/responses/MemoryOff" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /memory/graph:
    get:
      operationId: graph
      summary: The newest 3,000 facts as a graph
      responses:
        "200":
          description: Nodes, and edges from a fact to what it supersedes, its ruling and its session.
          content:
            application/json:
              schema:
                type: object
                required: [ok, graph]
                properties:
                  ok: { const: true }
                  graph:
                    type: object
                    required: [facts, sessions, edges, leftOut]
                    properties:
                      facts:
                        type: array
                        items:
                          type: object
                          required: [id, title, text, topic, pinned, stale, history, counts, footnotes]
                          properties:
                            id: { type: string }
                            title: { type: string }
                            text: { type: string }
                            topic: { type: string }
                            pinned: { type: boolean }
                            stale: { type: boolean }
                            history: { type: boolean }
                            counts: { type: object }
                            footnotes: { type: array }
                      sessions:
                        type: array
                        items:
                          type: object
                          required: [id, text, footnotes]
                          properties:
                            id: { type: string }
                            text: { type: string }
                            footnotes: { type: array }
                      edges:
                        type: array
                        items:
                          type: object
                          required: [from, to, kind]
                          properties:
                            from: { type: string }
                            to: { type: string }
                            kind: { enum: [supersedes, ruling, session] }
                      leftOut: { type: integer }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "409": { $ref: "#/components/responses/MemoryOff" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /memory/graph.html:
    get:
      operationId: graphFile
      summary: The same graph as one file that draws it
      responses:
        "200":
          description: A page that loads nothing.
          content:
            text/html: {}
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "409": { $ref: "#/components/responses/MemoryOff" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /memory/settings:
    get:
      operationId: memorySettings
      summary: The settings that `/config` shows
      responses:
        "200": { $ref: "#/components/responses/MemorySettings" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
    patch:
      operationId: changeMemorySettings
      summary: Change some of them, or none if one is wrong
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/MemorySettings"
      responses:
        "200": { $ref: "#/components/responses/MemorySettings" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /wiki/write:
    post:
      operationId: writeNote
      summary: Create or replace one of the caller's notes
      parameters:
        - $ref: "#/components/parameters/IfMatch"
        - { name: If-None-Match, in: header, description: "With `*`, the note must not exist yet.", schema: { type: string } }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [path, content]
              properties:
                path: { type: string, example: personal/notes/plans.md }
                content: { type: string }
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "400": { $ref: "#/components/responses/BadInput" }
        "412": { $ref: "#/components/responses/Stale" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /models:
    get:
      operationId: listModels
      summary: The operator's models. Pick with the commands `/model` and `/submodels`.
      responses:
        "200":
          description: "`reason` says why one cannot be picked."
          content:
            application/json:
              schema:
                type: object
                required: [ok, models]
                properties:
                  ok: { const: true }
                  models:
                    type: array
                    items:
                      type: object
                      required: [name, state, efforts, reason]
                      properties:
                        name: { type: string }
                        state: { enum: [selectable, signed_out, refused] }
                        efforts: { type: array, items: { type: string } }
                        reason: { type: [string, "null"] }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /seats:
    get:
      operationId: seats
      summary: A conversation's model and advisor switch, and the caller's side models
      parameters:
        - { name: conversationId, in: query, schema: { $ref: "#/components/schemas/ConversationId" } }
      responses:
        "200":
          description: The picks in force.
          content:
            application/json:
              schema:
                type: object
                required: [ok, model, choices, advised, console, advisor]
                properties:
                  ok: { const: true }
                  model: { type: string }
                  choices: { type: array, items: { type: string } }
                  advised: { type: boolean }
                  console:
                    type: object
                    required: [model, effort, locked]
                    properties:
                      model: { type: [string, "null"] }
                      effort: { type: [string, "null"] }
                      locked: { type: boolean }
                  advisor:
                    type: object
                    required: [model, effort, locked]
                    properties:
                      model: { type: [string, "null"] }
                      effort: { type: [string, "null"] }
                      locked: { type: boolean }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /usage:
    get:
      operationId: usage
      summary: The caller's tokens, today and in the last 30 days
      responses:
        "200":
          description: By model and purpose.
          content:
            application/json:
              schema:
                type: object
                required: [ok, today, month, budget]
                properties:
                  ok: { const: true }
                  today:
                    type: array
                    items:
                      type: object
                      required: [model, purpose, label, calls, inputTokens, outputTokens]
                      properties:
                        model: { type: string }
                        purpose: { enum: [chat, summaries, memory, console, advisor, crewmates] }
                        label: { type: string }
                        calls: { type: integer }
                        inputTokens: { type: integer }
                        outputTokens: { type: integer }
                  month:
                    type: array
                    items:
                      type: object
                      required: [model, purpose, label, calls, inputTokens, outputTokens]
                      properties:
                        model: { type: string }
                        purpose: { enum: [chat, summaries, memory, console, advisor, crewmates] }
                        label: { type: string }
                        calls: { type: integer }
                        inputTokens: { type: integer }
                        outputTokens: { type: integer }
                  budget: { type: [integer, "null"] }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /commands:
    get:
      operationId: listCommands
      summary: The slash commands
      responses:
        "200":
          description: Summaries are translated.
          content:
            application/json:
              schema:
                type: object
                required: [ok, commands]
                properties:
                  ok: { const: true }
                  commands:
                    type: array
                    items:
                      type: object
                      required: [name, summary, takesArgument]
                      properties:
                        name: { type: string }
                        summary: { type: string }
                        takesArgument: { type: boolean }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /markdown:
    post:
      operationId: parseMarkdown
      summary: Parse Markdown into trees that hold no HTML
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [texts]
              properties:
                texts: { type: array, maxItems: 500, items: { type: string } }
                rich: { type: boolean, description: "Also read maths, task lists and reference links, and highlight code." }
      responses:
        "200":
          description: One document for each text.
          content:
            application/json:
              schema:
                type: object
                required: [ok, documents]
                properties:
                  ok: { const: true }
                  documents:
                    type: array
                    items:
                      type: object
                      required: [blocks, settledBlocks, settledLines]
                      properties:
                        blocks: { type: array, items: { $ref: "#/components/schemas/Element" } }
                        settledBlocks: { type: integer, description: How many blocks no further text can change. }
                        settledLines: { type: integer, description: "Their lines, which need not be sent again as the text grows." }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /sign-in:
    get:
      operationId: waysIn
      summary: The ways to sign in from a browser
      security: []
      responses:
        "200":
          description: The issuers, and whether `/web` gives links.
          content:
            application/json:
              schema:
                type: object
                required: [ok, issuers, links]
                properties:
                  ok: { const: true }
                  issuers:
                    type: array
                    items:
                      type: object
                      required: [name, host]
                      properties:
                        name: { type: string }
                        host: { type: string }
                  links: { type: boolean }
    post:
      operationId: redeemLink
      summary: Exchange a sign-in link's code for a token
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [code]
              properties:
                code: { type: string }
                device: { type: string, description: A name by which the person can tell their browsers apart. }
      responses:
        "200": { $ref: "#/components/responses/Token" }
        "400": { $ref: "#/components/responses/BadInput" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /sign-in/oidc:
    post:
      operationId: beginOidc
      summary: Begin a sign-in at an issuer, with PKCE
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [issuer, redirectUri]
              properties:
                issuer: { type: string }
                redirectUri: { type: string }
      responses:
        "200":
          description: Keep `state` and `verifier`, and go to `url`.
          content:
            application/json:
              schema:
                type: object
                required: [ok, url, state, verifier]
                properties:
                  ok: { const: true }
                  url: { type: string }
                  state: { type: string }
                  verifier: { type: string }
        "400": { $ref: "#/components/responses/BadInput" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /sign-in/oidc/token:
    post:
      operationId: finishOidc
      summary: Exchange the issuer's code for a token. Check `state` first.
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [issuer, code, verifier, redirectUri]
              properties:
                issuer: { type: string }
                code: { type: string }
                verifier: { type: string }
                redirectUri: { type: string }
                device: { type: string, description: A name by which the person can tell their browsers apart. }
      responses:
        "200": { $ref: "#/components/responses/Token" }
        "400": { $ref: "#/components/responses/BadInput" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /tokens:
    get:
      operationId: listTokens
      summary: The tokens that Mercury has issued to the caller's accounts
      responses:
        "200":
          description: The newest first, without their secrets.
          content:
            application/json:
              schema:
                type: object
                required: [ok, tokens]
                properties:
                  ok: { const: true }
                  tokens:
                    type: array
                    items:
                      type: object
                      required: [id, account, device, createdAt, expiresAt, current]
                      properties:
                        id: { type: string }
                        account: { type: string }
                        device: { type: string }
                        createdAt: { type: string, format: date-time }
                        expiresAt: { type: string, format: date-time }
                        current: { type: boolean }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
    post:
      operationId: exchangeToken
      summary: Get a token for one browser in exchange for a static one
      description: Any other kind of token gets 409, as does a server whose sign-in links are off.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                device: { type: string }
      responses:
        "200": { $ref: "#/components/responses/Token" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "409": { $ref: "#/components/responses/Conflict" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
    delete:
      operationId: revokeToken
      summary: Revoke one
      parameters:
        - { name: id, in: query, required: true, schema: { type: string, minLength: 1 }, example: "0" }
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /api-tokens:
    get:
      operationId: listApiTokens
      summary: The named tokens that the caller has made for other programs
      description: A named token gets 403 on this path.
      responses:
        "200":
          description: The newest first, without their secrets.
          content:
            application/json:
              schema:
                type: object
                required: [ok, tokens]
                properties:
                  ok: { const: true }
                  tokens: { type: array, items: { $ref: "#/components/schemas/ApiToken" } }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
    post:
      operationId: makeApiToken
      summary: Make one
      description: An account can have 50. One more gets 409.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              properties:
                name: { type: string, minLength: 1, maxLength: 100 }
                scope: { enum: [read, write], default: read }
      responses:
        "200":
          description: The new token. Its secret, `token`, is shown only here.
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/ApiToken"
                required: [ok, token]
                properties:
                  ok: { const: true }
                  token: { type: string }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "409": { $ref: "#/components/responses/Conflict" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
    delete:
      operationId: revokeApiToken
      summary: Revoke one
      parameters:
        - { name: id, in: query, required: true, schema: { type: string, minLength: 1 }, example: "0" }
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /strings:
    get:
      operationId: strings
      summary: A catalog of Mercury's own strings
      security: []
      parameters:
        - { name: language, in: query, schema: { type: string }, description: It comes before `Accept-Language`. }
      responses:
        "200":
          description: Each translated string by its English source, with its plural forms.
          content:
            application/json:
              schema:
                type: object
                required: [ok, language, languages, strings]
                properties:
                  ok: { const: true }
                  language: { type: string }
                  languages: { type: object, additionalProperties: { type: string } }
                  strings: { type: object, additionalProperties: { type: array, items: { type: string } } }
  /:
    get:
      operationId: webApp
      summary: The web app
      security: []
      responses:
        "200":
          description: Its page.
          content:
            text/html: {}
  /app/{path}:
    get:
      operationId: webAppFile
      summary: One of the web app's files
      security: []
      parameters:
        - { name: path, in: path, required: true, schema: { type: string }, example: main.js }
      responses:
        "200":
          description: The file.
          content:
            text/javascript: {}
            text/css: {}
            text/html: {}
            image/svg+xml: {}
        "404": { $ref: "#/components/responses/NotFound" }
  /wiki/list:
    get:
      operationId: listPages
      summary: List the wiki
      responses:
        "200":
          description: Sorted `curated/…` and `personal/…` paths.
          content:
            application/json:
              schema:
                type: object
                required: [ok, files]
                properties:
                  ok: { const: true }
                  files: { type: array, items: { type: string } }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /wiki/read:
    get:
      operationId: readPage
      summary: Read a page
      parameters:
        - name: path
          in: query
          required: true
          description: As `/wiki/list` gives it.
          schema: { type: string, minLength: 1 }
          example: curated/handbook.md
      responses:
        "200":
          description: Its Markdown.
          headers:
            ETag: { $ref: "#/components/headers/ETag" }
          content:
            application/json:
              schema:
                type: object
                required: [ok, content]
                properties:
                  ok: { const: true }
                  content: { type: string }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "422": { $ref: "#/components/responses/Unreadable" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /admin/people:
    get:
      operationId: listPeople
      summary: List everyone
      responses:
        "200":
          description: Oldest first.
          content:
            application/json:
              schema:
                type: object
                required: [ok, rolesInUse, people]
                properties:
                  ok: { const: true }
                  rolesInUse: { type: array, items: { type: string }, description: "Those that give access to something." }
                  people:
                    type: array
                    items:
                      type: object
                      required: [accounts, name, roles, fixedRoles, lastSeen, disabled, invitationOpen]
                      properties:
                        accounts: { type: array, items: { type: string } }
                        name: { type: [string, "null"] }
                        roles: { type: array, items: { type: string } }
                        fixedRoles: { type: array, items: { type: string }, description: "Those from the settings, the directory or an OIDC group." }
                        lastSeen: { type: [string, "null"], description: "Exact to ten minutes." }
                        disabled: { type: boolean }
                        invitationOpen: { type: boolean }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAnAdmin" }
        "503": { $ref: "#/components/responses/Unavailable" }
    patch:
      operationId: changePerson
      summary: Switch a person's access, or replace the roles that an admin gave
      description: Admins cannot disable themselves, or take away their own `admin` role.
      parameters:
        - { name: account, in: query, required: true, schema: { type: string, minLength: 1 }, description: "Any account of the person." }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                disabled: { type: boolean }
                roles: { type: array, items: { type: string } }
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAnAdmin" }
        "404": { $ref: "#/components/responses/NotFound" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
    delete:
      operationId: erasePerson
      summary: Erase a disabled person, for good
      parameters:
        - { name: account, in: query, required: true, schema: { type: string, minLength: 1 }, description: "Any account of the person." }
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAnAdmin" }
        "404": { $ref: "#/components/responses/NotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /admin/invites:
    post:
      operationId: invite
      summary: Make a one-time sign-in link for a new person
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                name: { type: string }
                roles: { type: array, items: { type: string } }
                account: { type: string, description: "Lets in this account, with no link. For an open invitation, it replaces the link." }
      responses:
        "200":
          description: The invitation.
          content:
            application/json:
              schema:
                type: object
                required: [ok, account, url, expiresAt]
                properties:
                  ok: { const: true }
                  account: { type: string }
                  url: { type: [string, "null"] }
                  expiresAt: { type: [string, "null"] }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAnAdmin" }
        "404": { $ref: "#/components/responses/NotFound" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /admin/offboard:
    post:
      operationId: offboard
      summary: Disable a person, and revoke their tokens and logins
      parameters:
        - { name: account, in: query, required: true, schema: { type: string, minLength: 1 }, description: "Any account of the person." }
      responses:
        "200":
          description: What they had scheduled for rooms and colleagues, without its text.
          content:
            application/json:
              schema:
                type: object
                required: [ok, exportCommand, scheduled]
                properties:
                  ok: { const: true }
                  exportCommand: { type: string, description: "What the operator runs to export their data." }
                  scheduled:
                    type: array
                    items:
                      type: object
                      required: [id, recipient, recipientName, prompt, dueAt, cron]
                      properties:
                        id: { type: integer }
                        recipient: { type: string }
                        recipientName: { type: string }
                        prompt: { type: boolean }
                        dueAt: { type: string }
                        cron: { type: [string, "null"] }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAnAdmin" }
        "404": { $ref: "#/components/responses/NotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /admin/usage:
    get:
      operationId: readUsage
      summary: Turns, tokens and cost
      parameters:
        - { name: by, in: query, schema: { enum: [person, room, model, day], default: person } }
        - { name: days, in: query, schema: { type: integer, minimum: 1, default: 30 } }
        - { name: until, in: query, schema: { type: string, format: date }, description: "The last day. By default, today." }
        - { name: format, in: query, schema: { enum: [json, csv] } }
      responses:
        "200":
          description: Days in order, or else the largest first.
          content:
            text/csv: { schema: { type: string } }
            application/json:
              schema:
                type: object
                required: [ok, since, until, currency, rows]
                properties:
                  ok: { const: true }
                  since: { type: string }
                  until: { type: string }
                  currency: { type: string }
                  rows:
                    type: array
                    items:
                      type: object
                      required: [name, turns, tokens, inputTokens, outputTokens, cost, unpricedTokens]
                      properties:
                        person: { type: [string, "null"], description: "Null for erased people." }
                        room: { type: [string, "null"], description: "Null for all that was used outside rooms." }
                        model: { type: string }
                        day: { type: string }
                        name: { type: [string, "null"] }
                        turns: { type: integer }
                        tokens: { type: integer }
                        inputTokens: { type: integer }
                        outputTokens: { type: integer }
                        cost: { type: [number, "null"], description: "Of the models that have a price." }
                        unpricedTokens: { type: integer }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAnAdmin" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /admin/budgets:
    get:
      operationId: listBudgets
      summary: List the budgets that admins have set
      responses:
        "200":
          description: Each with what was spent today, or this month for the instance.
          content:
            application/json:
              schema:
                type: object
                required: [ok, defaultDailyTokens, budgets]
                properties:
                  ok: { const: true }
                  defaultDailyTokens: { type: [integer, "null"] }
                  budgets:
                    type: array
                    items:
                      type: object
                      required: [kind, id, name, tokens, spent]
                      properties:
                        kind: { enum: [instance, person, room] }
                        id: { type: [string, "null"] }
                        name: { type: [string, "null"] }
                        tokens: { type: integer }
                        spent: { type: integer }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAnAdmin" }
        "503": { $ref: "#/components/responses/Unavailable" }
    patch:
      operationId: setBudget
      summary: Set a person's or a room's daily budget or, with no query, the instance's monthly one
      parameters:
        - { name: account, in: query, schema: { type: string } }
        - { name: room, in: query, schema: { type: string } }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [tokens]
              properties:
                tokens: { type: [integer, "null"], minimum: 0, description: "Null removes it." }
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAnAdmin" }
        "404": { $ref: "#/components/responses/NotFound" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /admin/audit:
    get:
      operationId: readAuditLog
      summary: Who did what, and when
      parameters:
        - { name: account, in: query, schema: { type: string }, description: "Only entries by or about this person." }
        - { name: action, in: query, schema: { type: string } }
        - { name: limit, in: query, schema: { type: integer, minimum: 1 } }
        - $ref: "#/components/parameters/Offset"
        - { name: format, in: query, schema: { enum: [json, csv] } }
      responses:
        "200":
          description: Newest first. CSV has no limit.
          content:
            text/csv: { schema: { type: string } }
            application/json:
              schema:
                type: object
                required: [ok, actions, nextOffset, entries]
                properties:
                  ok: { const: true }
                  actions: { type: object, description: "Every action, with its label." }
                  nextOffset: { type: [string, "null"] }
                  entries:
                    type: array
                    items:
                      type: object
                      required: [id, timestamp, actor, actorName, action, label, subject, subjectName, detail]
                      properties:
                        id: { type: integer }
                        timestamp: { type: string }
                        actor: { type: string, description: "An account, `operator`, `directory`, `issuer` or `erased-…`." }
                        actorName: { type: [string, "null"] }
                        action: { type: string }
                        label: { type: string }
                        subject: { type: [string, "null"] }
                        subjectName: { type: [string, "null"] }
                        detail: { type: string }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAnAdmin" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /admin/rooms:
    get:
      operationId: listRooms
      summary: List rooms, with their number of facts and the sources granted to them
      responses:
        "200":
          description: The latest to be used comes first.
          content:
            application/json:
              schema:
                type: object
                required: [ok, rooms]
                properties:
                  ok: { const: true }
                  rooms:
                    type: array
                    items:
                      type: object
                      required: [room, name, hasGuests, lastSeen, keepsHistory, facts, sources]
                      properties:
                        room: { type: string }
                        name: { type: [string, "null"] }
                        hasGuests: { type: [boolean, "null"] }
                        lastSeen: { type: [string, "null"] }
                        keepsHistory: { type: boolean }
                        facts: { type: integer }
                        sources: { type: array, items: { type: string } }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAnAdmin" }
        "503": { $ref: "#/components/responses/Unavailable" }
    patch:
      operationId: grantSource
      summary: Grant a source to a room, or withdraw it
      parameters:
        - { name: room, in: query, required: true, schema: { type: string, minLength: 1 } }
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [source, granted]
              properties:
                source: { type: string }
                granted: { type: boolean }
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAnAdmin" }
        "404": { $ref: "#/components/responses/NotFound" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
    delete:
      operationId: eraseRoom
      summary: Erase all that Mercury holds of a room, for good
      parameters:
        - { name: room, in: query, required: true, schema: { type: string, minLength: 1 } }
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAnAdmin" }
        "404": { $ref: "#/components/responses/NotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /admin/health:
    get:
      operationId: readAdminHealth
      summary: The state of the model, channels, sources and MCP servers
      responses:
        "200":
          description: As the replica that answers sees them.
          content:
            application/json:
              schema:
                type: object
                required: [ok, model, vectorIndexReachable, channels, sources, mcpServers]
                properties:
                  ok: { const: true }
                  model: { type: object, required: [name, reachable] }
                  vectorIndexReachable: { type: [boolean, "null"], description: "Null if search by meaning is off." }
                  channels:
                    type: array
                    items:
                      type: object
                      required: [name, connected]
                      properties:
                        name: { type: string }
                        connected: { type: boolean }
                  sources: { type: array, items: { type: object }, description: "As in `/knowledge/sources`." }
                  mcpServers:
                    type: array
                    items:
                      type: object
                      required: [name, state, tools]
                      properties:
                        name: { type: string }
                        state: { type: string }
                        tools: { type: integer }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAnAdmin" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /knowledge/search:
    get:
      operationId: searchKnowledge
      summary: Search the documents that the caller may read, ranked as the model's tool ranks them
      parameters:
        - $ref: "#/components/parameters/Query"
        - { name: limit, in: query, schema: { type: integer, minimum: 1 }, description: "By default 10. More than 100 counts as 100." }
        - { name: source, in: query, schema: { type: string }, description: "Search only this source." }
      responses:
        "200":
          description: The best passage comes first.
          content:
            application/json:
              schema:
                type: object
                required: [ok, results]
                properties:
                  ok: { const: true }
                  results: { type: array, items: { $ref: "#/components/schemas/Passage" } }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /knowledge/document:
    get:
      operationId: readDocument
      summary: Read the part of a document that has a passage, or the part at `offset`
      parameters:
        - { name: id, in: query, required: true, schema: { type: string, minLength: 1 }, description: "A passage's id, or a document's path." }
        - { name: source, in: query, schema: { type: string }, description: "The source that has the path." }
        - $ref: "#/components/parameters/Offset"
      responses:
        "200":
          description: About 16,000 characters of it, in order.
          content:
            application/json:
              schema:
                type: object
                required: [ok, source, path, title, originalUrl, passages, firstOffset, nextOffset]
                properties:
                  ok: { const: true }
                  source: { type: string }
                  path: { type: string }
                  title: { type: string }
                  originalUrl: { type: [string, "null"] }
                  passages: { type: array, items: { $ref: "#/components/schemas/Passage" } }
                  firstOffset: { type: [string, "null"], description: Set if this part is not the first. }
                  nextOffset: { type: [string, "null"] }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /knowledge/sources:
    get:
      operationId: listSources
      summary: List the sources that the caller may read
      responses:
        "200":
          description: They are sorted by name.
          content:
            application/json:
              schema:
                type: object
                required: [ok, mayManage, isMember, sources]
                properties:
                  ok: { const: true }
                  mayManage: { type: boolean }
                  isMember: { type: boolean, description: False for a guest. }
                  sources:
                    type: array
                    items:
                      type: object
                      required: [name, kind, role, documents, passages, state, stateLabel, failures, syncedAt, problem]
                      properties:
                        name: { type: string }
                        kind: { type: string }
                        role: { type: [string, "null"] }
                        documents: { type: integer }
                        passages: { type: integer }
                        state: { enum: [waiting, syncing, failed, embedding, ready] }
                        stateLabel: { type: string }
                        failures: { type: integer, description: The files that could not be read. }
                        syncedAt: { type: [string, "null"], format: date-time }
                        problem: { type: [string, "null"], description: Why the last sync failed. }
                        address: { type: string, description: Only for an admin. }
                        rooms: { type: array, items: { type: string }, description: "Only for an admin: its grants." }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
    post:
      operationId: addSource
      summary: For an admin. Add a website or a public channel, which the server then reads
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [address]
              properties:
                address: { type: string, example: "slack:#general" }
                name: { type: string }
                role: { type: string, description: One that the admin holds. }
      responses:
        "200":
          description: It was added.
          content:
            application/json:
              schema:
                type: object
                required: [ok, name]
                properties:
                  ok: { const: true }
                  name: { type: string }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
    delete:
      operationId: removeSource
      summary: For an admin. Delete a source with Mercury's copy of it
      parameters:
        - { name: name, in: query, required: true, schema: { type: string, minLength: 1 } }
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /knowledge/sync:
    post:
      operationId: syncSource
      summary: For an admin. Have the server read a source again now
      parameters:
        - { name: name, in: query, required: true, schema: { type: string, minLength: 1 } }
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /knowledge/documents:
    get:
      operationId: listDocuments
      summary: List a source's documents, or its failures, by path
      parameters:
        - { name: source, in: query, required: true, schema: { type: string, minLength: 1 } }
        - { name: failed, in: query, schema: { type: boolean } }
        - { name: after, in: query, schema: { type: string }, description: "The last path of the page before." }
        - { name: limit, in: query, schema: { type: integer, minimum: 1 } }
      responses:
        "200":
          description: A page of them.
          content:
            application/json:
              schema:
                type: object
                required: [ok, more, documents]
                properties:
                  ok: { const: true }
                  more: { type: boolean }
                  documents:
                    type: array
                    items:
                      type: object
                      required: [path, title, problem]
                      properties: { path: { type: string }, title: { type: string }, problem: { type: [string, "null"] } }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /knowledge/uploads:
    post:
      operationId: uploadDocuments
      summary: For an admin. Add files, each in place of any that has its name
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [file]
              properties:
                file: { type: array, items: { type: string, format: binary } }
                source: { type: string, description: "A source of uploads, which is created if need be. By default, `uploads`." }
                role: { type: string }
      responses:
        "200":
          description: Their words are searchable.
          content:
            application/json:
              schema:
                type: object
                required: [ok, source, added, failed]
                properties:
                  ok: { const: true }
                  source: { type: string }
                  added: { type: integer }
                  failed: { type: integer }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "429": { $ref: "#/components/responses/TooMany" }
        "503": { $ref: "#/components/responses/Unavailable" }
    delete:
      operationId: deleteUpload
      summary: For an admin. Delete an uploaded file
      parameters:
        - { name: source, in: query, required: true, schema: { type: string, minLength: 1 } }
        - { name: path, in: query, required: true, schema: { type: string, minLength: 1 } }
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /wiki/submissions:
    get:
      operationId: listSubmissions
      summary: List the notes that wait for review. An admin gets all, and others their own
      responses:
        "200":
          description: The oldest comes first.
          content:
            application/json:
              schema:
                type: object
                required: [ok, submissions]
                properties:
                  ok: { const: true }
                  submissions:
                    type: array
                    items:
                      type: object
                      required: [id, path, author, content, replaces, timestamp]
                      properties:
                        id: { type: integer }
                        path: { type: string }
                        author: { type: string }
                        content: { type: string }
                        replaces: { type: boolean }
                        timestamp: { type: string, format: date-time }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /wiki/submissions/decide:
    post:
      operationId: decideSubmission
      summary: For an admin. Publish or reject a note
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [id, approve]
              properties:
                id: { type: integer }
                approve: { type: boolean }
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /wiki/rename:
    post:
      operationId: renameNote
      summary: Rename one of the caller's notes
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [from, to]
              properties:
                from: { type: string, example: personal/notes/plans.md }
                to: { type: string, description: No note may have this path yet., example: personal/notes/ideas.md }
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "412": { $ref: "#/components/responses/Stale" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /wiki/share:
    post:
      operationId: shareNote
      summary: Copy a note to the team's wiki, or send it for review
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [from, to]
              properties:
                from: { type: string, example: personal/notes/plans.md }
                to: { type: string, example: plans.md }
                replace: { type: boolean, description: Replace a page that has this path. }
      responses:
        "200":
          description: It was copied, or waits for an admin.
          content:
            application/json:
              schema:
                type: object
                required: [ok, published]
                properties: { ok: { const: true }, published: { type: boolean } }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "409": { $ref: "#/components/responses/Conflict" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /wiki/page:
    delete:
      operationId: deleteNote
      summary: Delete one of the caller's notes
      parameters:
        - { name: path, in: query, required: true, schema: { type: string, minLength: 1 }, example: personal/notes/ideas.md }
        - $ref: "#/components/parameters/IfMatch"
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "404": { $ref: "#/components/responses/NotFound" }
        "412": { $ref: "#/components/responses/Stale" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /wiki/search:
    get:
      operationId: searchWiki
      summary: Find the pages that have every word, in any order and whatever their accents
      parameters:
        - $ref: "#/components/parameters/Query"
      responses:
        "200": { $ref: "#/components/responses/Matches" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /wiki/grep:
    get:
      operationId: grep
      summary: Search the wiki
      parameters:
        - name: pattern
          in: query
          required: true
          description: A regular expression in RE2 syntax, matched in any case.
          schema: { type: string, minLength: 1 }
          example: holiday
      responses:
        "200": { $ref: "#/components/responses/Matches" }
        "400": { $ref: "#/components/responses/BadInput" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /reminders:
    get:
      operationId: listReminders
      summary: List the caller's reminders and scheduled prompts
      responses:
        "200":
          description: The soonest is first.
          content:
            application/json:
              schema:
                type: object
                required: [ok, reminders, places, timeZone]
                properties:
                  ok: { const: true }
                  reminders: { type: array, items: { $ref: "#/components/schemas/Reminder" } }
                  places: { type: array, items: { type: string }, description: What `to` may be. }
                  timeZone: { type: string, description: The zone in which `when` is read. }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
    post:
      operationId: addReminder
      summary: Set a reminder or a scheduled prompt
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [when, text]
              properties:
                when: { type: string, description: As `/remind` takes it. }
                text: { type: string, minLength: 1, maxLength: 1000 }
                prompt: { type: boolean, description: The model acts on the text when it is due. }
                to: { type: string, description: "`web`, a chat's name, or a linked account." }
                conversationId: { $ref: "#/components/schemas/ConversationId" }
                startsOn: { type: string, format: date, description: A repeating one does not come before this day. }
            example: { when: "weekdays 9:00", text: Stand-up }
      responses:
        "200":
          description: Set. With no `conversationId` or `to`, it arrives in the conversation `reminders`.
          content:
            application/json:
              schema:
                type: object
                required: [ok, reminder, notices]
                properties:
                  ok: { const: true }
                  reminder: { $ref: "#/components/schemas/Reminder" }
                  notices: { type: array, items: { type: string } }
        "400": { $ref: "#/components/responses/BadInput" }
        "413": { $ref: "#/components/responses/TooLarge" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
    delete:
      operationId: cancelReminder
      summary: Cancel a reminder or a scheduled prompt
      parameters:
        - { name: id, in: query, required: true, schema: { type: integer }, example: 1 }
      responses:
        "200": { $ref: "#/components/responses/Done" }
        "400": { $ref: "#/components/responses/BadInput" }
        "404": { $ref: "#/components/responses/NotFound" }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /reminders/arrivals:
    get:
      operationId: reminderArrivals
      summary: List what came due in the caller's conversations in the last day
      parameters:
        - name: unread
          in: query
          description: Instead, the latest of each conversation that `/conversation/read` has not marked, however old.
          schema: { type: boolean }
      responses:
        "200":
          description: The newest 20, newest first.
          content:
            application/json:
              schema:
                type: object
                required: [ok, arrivals]
                properties:
                  ok: { const: true }
                  arrivals:
                    type: array
                    items:
                      type: object
                      required: [conversationId, position, lastPosition, content, timestamp]
                      properties:
                        conversationId: { type: string }
                        position: { type: integer }
                        lastPosition: { type: integer, description: Of the conversation's newest message. }
                        content: { type: string }
                        timestamp: { type: string, format: date-time }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /tool-log:
    get:
      operationId: toolLog
      summary: List the caller's newest 200 tool calls
      responses:
        "200":
          description: Newest first.
          content:
            application/json:
              schema:
                type: object
                required: [ok, entries]
                properties:
                  ok: { const: true }
                  entries:
                    type: array
                    items:
                      type: object
                      required: [timestamp, channel, sessionKey, owner, toolName, input, output]
                      properties:
                        timestamp: { type: string, format: date-time }
                        channel: { type: string }
                        sessionKey: { type: string }
                        owner: { type: string, description: The account. }
                        toolName: { type: string }
                        input: { type: string, maxLength: 2000 }
                        output: { type: string, maxLength: 2000 }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /manifest:
    get:
      operationId: manifest
      summary: List what the caller is offered
      responses:
        "200":
          description: Plugins and skills.
          content:
            application/json:
              schema:
                type: object
                required: [ok, manifest]
                properties:
                  ok: { const: true }
                  manifest:
                    type: object
                    required: [coreApiVersion, plugins, activeClis, skills]
                    properties:
                      coreApiVersion: { type: integer }
                      plugins:
                        type: array
                        items:
                          type: object
                          required: [name, apiVersion, active, skills, tools, hasBuild, customStatus]
                          properties:
                            name: { type: string }
                            apiVersion: { type: integer }
                            active: { const: true, description: Others are not listed. }
                            skills: { type: array, items: { type: string } }
                            tools: { type: array, items: { type: string } }
                            hasBuild: { const: false, description: Plugins have no build step. }
                            customStatus: { type: boolean, description: Its tools bring their own status lines. }
                            mcpState: { enum: [connecting, connected, down, personal], description: Only for an MCP server. }
                      activeClis: { type: array, maxItems: 0, description: Mercury runs no command-line tools. }
                      skills:
                        type: array
                        items:
                          type: object
                          required: [name, description]
                          properties:
                            name: { type: string }
                            description: { type: string }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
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
                  vectorIndexReachable: { type: boolean, description: False when search by meaning is off or failing. }
                  modelReachable: { type: boolean }
                  qdrantReachable: { type: boolean, description: The same as vectorIndexReachable. }
                  ollamaReachable: { type: boolean, description: The same as modelReachable. }
                  channels:
                    description: Each chat channel that is configured.
                    type: object
                    additionalProperties:
                      type: object
                      required: [connected]
                      properties:
                        connected: { type: boolean }
        "401": { $ref: "#/components/responses/Unauthorized" }
        "403": { $ref: "#/components/responses/NotAdmitted" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /login/callback:
    get:
      operationId: loginCallback
      summary: Finish signing in to a service
      description: The service sends the person's browser here. The single-use `state` is the credential.
      security: []
      parameters:
        - { name: code, in: query, schema: { type: string } }
        - { name: state, in: query, schema: { type: string } }
        - { name: error, in: query, schema: { type: string } }
        - { name: iss, in: query, schema: { type: string } }
        - $ref: "#/components/parameters/AcceptLanguage"
      responses:
        "200":
          description: Signed in.
          content:
            text/plain: {}
        "400":
          description: The sign-in failed, or its link has expired or was used.
          content:
            text/plain: {}
        "404": { $ref: "#/components/responses/NotFound" }
        "503": { $ref: "#/components/responses/Unavailable" }
  /login/client.json:
    get:
      operationId: clientDocument
      summary: Read Mercury's OAuth client id metadata document
      description: The authorisation server of an MCP server reads this. It exists only if the public URL is https.
      security: []
      responses:
        "200":
          description: The document.
          content:
            application/json:
              schema:
                type: object
                required: [client_id, client_name, redirect_uris]
                properties:
                  client_id: { type: string }
                  client_name: { type: string }
                  redirect_uris: { type: array, items: { type: string } }
                  grant_types: { type: array, items: { type: string } }
                  response_types: { type: array, items: { type: string } }
                  token_endpoint_auth_method: { type: string }
                  application_type: { type: string }
        "404": { $ref: "#/components/responses/NotFound" }
  /livez:
    get:
      operationId: live
      summary: See whether the process answers
      security: []
      responses:
        "200":
          description: It does.
          content: &probe
            application/json:
              schema:
                type: object
                required: [ok]
                additionalProperties: false
                properties:
                  ok: { type: boolean }
  /readyz:
    get:
      operationId: ready
      summary: See whether to send requests here
      security: []
      responses:
        "200":
          description: The database answers.
          content: *probe
        "503":
          description: The database does not answer, or Mercury is stopping.
          content: *probe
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
    IfMatch:
      name: If-Match
      in: header
      description: The `ETag` of the read that this change is based on.
      schema: { type: string }
    Offset:
      name: offset
      in: query
      description: The `nextOffset` of the previous page.
      schema: { type: string }
    Team:
      name: team
      in: query
      description: Use the team's memory. An `id` such as `team:3` does that by itself.
      schema: { type: boolean }
    Query:
      name: q
      in: query
      required: true
      schema: { type: string, minLength: 1 }
      example: tea
  headers:
    ETag:
      description: The version, for `If-Match`.
      required: true
      schema: { type: string }
    ContentLanguage:
      description: The language of the text that Mercury itself wrote.
      required: true
      schema: { type: string }
  schemas:
    ApiToken:
      type: object
      required: [id, name, account, scope, createdAt, usedAt, pausesAt]
      properties:
        id: { type: string }
        name: { type: string }
        account: { type: string }
        scope: { enum: [read, write] }
        createdAt: { type: string, format: date-time }
        usedAt: { type: [string, "null"], format: date-time, description: It is exact to a minute. }
        pausesAt:
          type: [string, "null"]
          format: date-time
          description: For an OpenID Connect account, when the token stops working until the next sign-in.
    ConversationId: { type: string, pattern: "^[A-Za-z0-9_-]{1,128}$" }
    MessageId:
      description: |
        Chosen by the client, and needs a `conversationId`. It makes this a stored turn: for two days, the same id
        from the same person in the same conversation starts nothing new, and streams that turn.
      type: string
      pattern: "^[A-Za-z0-9_-]{1,128}$"
    Detach:
      description: |
        Needs a `conversationId`. The message and its files are stored before the response's headers go out. The turn
        runs on without the connection, and is answered after a restart. The command `/stop` ends it.
      type: boolean
    Turn:
      description: Once something of the person's has been erased, a finished turn has only its id and state.
      type: object
      required: [messageId, state]
      properties:
        messageId: { type: string }
        state: { enum: [waiting, running, done] }
        text: { type: string, description: What was asked. It is empty once a finished turn's question is in `messages`. }
        files: { type: array, items: { type: string } }
        decides: { type: string, description: The id of the staged action that it settles. }
        events:
          description: |
            A finished turn's events, each with its name as `type`, without text chunks, tokens and a file's content.
            The last has the answer's `text`, unless that is in `messages`.
          type: array
          items: { type: object }
        position: { type: integer, description: "That of its answer or, if that is not stored, of the message before." }
        isAnswerStored: { type: boolean }
    Confirmation:
      type: object
      required: [id, channel, conversationId, sessionKey, summary, choices, expiresAt]
      properties:
        id: { type: string }
        channel: { type: string, description: Only those of `http` can be settled here. }
        conversationId: { type: [string, "null"] }
        sessionKey: { type: string }
        summary: { type: string }
        choices:
          type: array
          items:
            type: object
            required: [label]
            properties:
              label: { type: string }
        erases: { type: boolean, description: "Once confirmed, drop any copy of what it erased." }
        offer: { type: boolean, description: "An offer to change memory. It lasts a day." }
        expiresAt: { type: integer, description: Milliseconds since the epoch. }
    Me:
      type: object
      required: [ok]
      properties:
        ok: { const: true }
        name: { type: [string, "null"] }
        language: { type: [string, "null"] }
        timeZone: { type: [string, "null"] }
    Reminder:
      type: object
      required: [id, text, prompt, dueAt, cron, timeZone, channel, when]
      properties:
        id: { type: integer }
        text: { type: string }
        prompt: { type: boolean }
        dueAt: { type: string, format: date-time }
        cron: { type: [string, "null"] }
        timeZone: { type: string }
        channel: { type: string }
        when: { type: string, description: The schedule in the caller's language. }
    Failure:
      type: object
      required: [ok, error]
      properties:
        ok: { const: false }
        error: { type: string }
        reason: { enum: [unknown, unavailable, scope] }
        conflicts:
          description: Every record that the fact contradicts. `conflict` is the first.
          type: array
          items:
            type: object
            required: [id, text]
            properties:
              id: { type: string }
              text: { type: string }
        conflict:
          type: object
          required: [id, text]
          properties:
            id: { type: string }
            text: { type: string }
    Citation:
      type: object
      description: What a number in square brackets in an answer stands for.
      required: [number, id, source, path, title, location, url]
      properties:
        number: { type: integer }
        id: { type: string, description: The passage's id. }
        source: { type: string }
        path: { type: string }
        title: { type: string }
        location: { type: string }
        url: { type: string }
    Passage:
      type: object
      required: [id, source, path, title, location, text, url]
      properties:
        id: { type: string, description: It stays the same for as long as the passage's text does. }
        source: { type: string }
        path: { type: string, description: Relative to the source's root. }
        title: { type: string }
        location: { type: string, description: "A page, slide, sheet or heading. It may be empty." }
        text: { type: string, maxLength: 2000 }
        url: { type: string, description: "The original, or else the passage in the web app." }
    MemorySettings:
      type: object
      properties:
        enabled: { type: boolean }
        startLimit: { type: integer, minimum: 0, maximum: 100000 }
        pinnedLimit: { type: integer, minimum: 1000, maximum: 1000000 }
        offers: { type: boolean }
        journal: { type: boolean }
        journalOnEntryPage: { type: boolean }
        tellEngineSwitch: { type: boolean }
        advisor: { type: boolean }
        advisorInterval: { enum: [2, 5, 10, 20, 30, 45, 60] }
    Replaces:
      description: The ids of facts that the new text replaces, such as those in `conflicts`.
      type: array
      maxItems: 100
      items: { type: string }
    Element:
      description: |
        Text, or an element named as in HTML. `a` has an http(s) address, `page` a wiki page's relative path,
        and `record` holds a memory record's id. An image becomes a link.
        With `rich` there are also `mathml` (`name`, `attributes`), `checkbox` (`checked`) and, in code, `token` (`kind`).
      type: [string, object]
      properties:
        tag: { type: string }
        children: { type: array, description: Each an element. }
        href: { type: string }
        language: { type: string }
        align: { enum: [left, center, right] }
        start: { type: integer }
    ByMeaning: { type: boolean, description: False when only words were matched. }
    Record:
      type: object
      required: [id, kind, text]
      properties:
        id: { type: string }
        kind: { enum: [fact, ruling, handoff, session, page] }
        text: { type: string }
        footnotes: { type: array, items: { type: string }, description: "Where it came from, translated." }
        timestamp: { type: string, format: date-time }
        # A fact or a ruling
        state: { enum: [live, pending, archived, superseded, amended, retracted, merged] }
        pinned: { type: boolean }
        grade: { enum: [stated, noted, imported, edited] }
        page: { type: string }
        staleSince: { type: [string, "null"], format: date-time }
        session: { type: [string, "null"] }
        ruling: { type: [string, "null"] }
        replaces: { type: array, items: { type: string } }
        replacedBy: { type: [string, "null"] }
        counts:
          type: object
          properties:
            offered: { type: integer }
            opened: { type: integer }
            cited: { type: integer }
        sourceWords: { type: array, items: { type: object }, description: "The messages that asked for it, as search hits." }
        earlier: { type: array, items: { type: object }, description: "Earlier wordings: `id`, `text`, `timestamp`." }
        # A session
        started: { type: string, format: date-time }
        ending: { enum: [idle, new, run, crash, "off", unknown] }
        models: { type: array, items: { type: string } }
        summary: { type: string }
        note: { type: [string, "null"] }
        # A page
        facts: { type: array, items: { type: object }, description: Each a record. }
        otherParts: { type: array, items: { type: string } }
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
    NotAnAdmin:
      description: The caller lacks the role `admin`, is not admitted, or uses a named token.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Failure" }
    NotAdmitted:
      description: |
        The directory does not list the caller, they are disabled, or their API token may not do this (`reason` is `scope`).
        `error` is what to tell them.
      content: *failure
    Matches:
      description: The matching lines.
      content:
        application/json:
          schema:
            type: object
            required: [ok, matches]
            properties:
              ok: { const: true }
              matches:
                type: array
                items:
                  type: object
                  required: [path, line, text]
                  properties:
                    path: { type: string }
                    line: { type: integer, minimum: 1 }
                    text: { type: string }
              truncated: { const: true, description: "The search stopped at 1,000 matches or 5 seconds." }
              unreadable: { type: array, items: { type: string }, description: Pages that were not searched. }
    Stale:
      description: It has changed since it was read, or exists already.
      content: *failure
    Conflict:
      description: It cannot be done as things stand; `error` says why.
      content: *failure
    Contradicts:
      description: It contradicts the records in `conflicts`, or memory is off.
      content: *failure
    Changed:
      description: The record's id now, and the receipt.
      content:
        application/json:
          schema:
            type: object
            required: [ok, id, notices]
            properties:
              ok: { const: true }
              id: { type: string }
              notices: { type: array, items: { type: string } }
    MemorySettings:
      description: The settings in force.
      content:
        application/json:
          schema:
            type: object
            required: [ok, settings]
            properties:
              ok: { const: true }
              settings: { $ref: "#/components/schemas/MemorySettings" }
    Token:
      description: A bearer token.
      content:
        application/json:
          schema:
            type: object
            required: [ok, token, account, expiresAt]
            properties:
              account: { type: string }
              ok: { const: true }
              token: { type: string }
              expiresAt: { type: string, format: date-time }
    MemoryOff:
      description: Memory is off for the caller.
      content: *failure
    Unreadable:
      description: The page is over 1 MiB, or is not UTF-8.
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
      description: The directory or the database is down, or Mercury is stopping.
      content: *failure
