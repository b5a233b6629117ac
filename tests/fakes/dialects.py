"""Each API's wire format, and the requests that it refuses."""

import json
from itertools import pairwise

from tests.fakes.steps import Call, Fail, Finish, Raw, Think, Wire


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _unpaired(turns):
    """`turns` holds, per message, the call ids that it makes and those that it answers."""
    waiting, seen = set(), set()
    for made, answered in turns:
        if not set(answered) <= waiting:
            return "a tool result has no call"
        if waiting and not answered:
            break
        if seen & set(made) or len(set(made)) < len(made):
            return "tool call ids must be unique"
        waiting = (waiting - set(answered)) | set(made)
        seen |= set(made)
    return "a tool call has no result" if waiting else None


def _out_of_order(roles):
    roles = [role for role in roles if role != "system"]
    if roles[0] != "user" or roles[-1] == "assistant":
        return "the conversation must start with the user and not end with the assistant"
    if any(a == b != "tool" for a, b in pairwise(roles)):
        return "roles must alternate"
    return None


class OpenAI:
    content_type = "text/event-stream"
    overflow = "This model's maximum context length is 8192 tokens. Please reduce the length of the messages."

    def __init__(self):
        self.calls = 0
        self.reason = None

    @staticmethod
    def error(message):
        return {"error": {"message": message, "type": "invalid_request_error"}}

    @staticmethod
    def problem(body):
        messages = body["messages"]
        if body.get("tools") == []:
            return "tools must not be empty"
        for call in (call for message in messages for call in message.get("tool_calls", [])):
            json.loads(call["function"]["arguments"])
        return _out_of_order(m["role"] for m in messages) or _unpaired(
            (
                [call["id"] for call in m.get("tool_calls", [])],
                [m["tool_call_id"]] if m["role"] == "tool" else [],
            )
            for m in messages
        )

    def start(self):
        return self._chunk({"role": "assistant", "content": ""})

    def say(self, step):
        match step:
            case Think():
                return self._chunk({step.key: step.text})
            case Call():
                index, self.calls = self.calls, self.calls + 1
                pieces = [{"id": f"call_{index}", "type": "function", "function": {"name": step.name}}]
                pieces += [{"function": {"arguments": half}} for half in _halves(step.arguments)]
                return "".join(self._chunk({"tool_calls": [{"index": index, **piece}]}) for piece in pieces)
            case Finish():
                self.reason = {"refusal": "content_filter"}.get(step.reason, step.reason)
                return ""
            case Fail():
                return f"data: {json.dumps(self.error(step.message))}\n\n"
            case Wire():
                return step.text
            case Raw():
                return self._chunk(step.delta)
        return self._chunk({"content": step})

    def finish(self):
        usage = {"prompt_tokens": 30, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 20}}
        return (
            self._chunk({}, self.reason or ("tool_calls" if self.calls else "stop"))
            + f"data: {json.dumps({'choices': [], 'usage': usage})}\n\ndata: [DONE]\n\n"
        )

    def _chunk(self, delta, reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return f"data: {json.dumps({'object': 'chat.completion.chunk', 'choices': [choice]})}\n\n"


class Anthropic:
    content_type = "text/event-stream"
    overflow = "prompt is too long: 210000 tokens > 200000 maximum"
    signature = "c2lnbmVk"

    def __init__(self):
        self.index = -1
        self.open = None
        self.reason = "end_turn"

    @staticmethod
    def error(message):
        return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}

    @staticmethod
    def problem(body):
        messages = body["messages"]
        blocks = [block for message in messages for block in message["content"]]
        if not all(message["content"] for message in messages):
            return "messages must have content"
        if any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            return "text content blocks must contain non-whitespace text"
        if any(block["type"] == "thinking" and block["signature"] != Anthropic.signature for block in blocks):
            return "invalid signature in thinking block"
        if json.dumps(body).count('"cache_control"') > 4:
            return "a maximum of 4 blocks with cache_control may be provided"
        return _out_of_order(m["role"] for m in messages) or _unpaired(
            (
                [block["id"] for block in m["content"] if block["type"] == "tool_use"],
                [block["tool_use_id"] for block in m["content"] if block["type"] == "tool_result"],
            )
            for m in messages
        )

    def start(self):
        usage = {"input_tokens": 4, "cache_creation_input_tokens": 6, "cache_read_input_tokens": 20}
        message = {"id": "msg_1", "type": "message", "role": "assistant", "content": [], "model": "fake"}
        return self._event("message_start", message={**message, "usage": {**usage, "output_tokens": 1}})

    def say(self, step):
        match step:
            case Think():
                return self._block("thinking", thinking="", signature="") + self._delta(
                    "thinking", thinking=step.text
                )
            case Call():
                self.reason = "tool_use"
                start = self._close() + self._block(
                    "tool_use", id=f"toolu_{self.index}", name=step.name, input={}
                )
                return start + "".join(
                    self._delta("input_json", partial_json=half) for half in _halves(step.arguments)
                )
            case Finish():
                self.reason = {"length": "max_tokens"}.get(step.reason, step.reason)
                return ""
            case Fail():
                return self._event("error", error={"type": "overloaded_error", "message": step.message})
        return self._block("text", text="") + self._delta("text", text=step)

    def finish(self):
        ending = self._event("message_delta", delta={"stop_reason": self.reason}, usage={"output_tokens": 7})
        return self._close() + ending + self._event("message_stop")

    def _block(self, kind, **fields):
        if self.open == kind:
            return ""
        closing, self.open, self.index = self._close(), kind, self.index + 1
        return closing + self._event(
            "content_block_start", index=self.index, content_block={"type": kind, **fields}
        )

    def _close(self):
        was, self.open = self.open, None
        signed = self._delta("signature", signature=self.signature) if was == "thinking" else ""
        return signed + self._event("content_block_stop", index=self.index) if was else ""

    def _delta(self, kind, **fields):
        return self._event("content_block_delta", index=self.index, delta={"type": f"{kind}_delta", **fields})

    def _event(self, kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


class Ollama:
    content_type = "application/x-ndjson"
    overflow = "the input length exceeds the context length"

    def __init__(self):
        self.reason = "stop"

    @staticmethod
    def error(message):
        return {"error": message}

    @staticmethod
    def problem(body):
        calls = [call for message in body["messages"] for call in message.get("tool_calls", [])]
        if not all(isinstance(call["function"]["arguments"], dict) for call in calls):
            return "cannot unmarshal arguments into an object"
        return None

    def start(self):
        return ""

    def say(self, step):
        match step:
            case Think():
                return self._line({"thinking": step.text})
            case Call():
                function = {"name": step.name, "arguments": json.loads(step.arguments)}
                return self._line({"tool_calls": [{"function": function}]})
            case Finish():
                self.reason = step.reason
                return ""
            case Fail():
                return json.dumps(self.error(step.message)) + "\n"
        return self._line({"content": step})

    def finish(self):
        return self._line({}, done=True, done_reason=self.reason, prompt_eval_count=30, eval_count=7)

    def _line(self, message, done=False, **fields):
        return (
            json.dumps({"message": {"role": "assistant", "content": "", **message}, "done": done, **fields})
            + "\n"
        )


BY_PATH = {"/v1/chat/completions": OpenAI, "/v1/messages": Anthropic, "/api/chat": Ollama}
