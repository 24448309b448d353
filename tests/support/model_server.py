"""A scripted model, which speaks Anthropic's Messages API and OpenAI's Chat and Responses APIs."""

import itertools
import json
from dataclasses import dataclass

from tests.support.loopback import Loopback, Reply, events, failure

ANTHROPIC_KEY, OPENAI_KEY = "anthropic-test-credential", "openai-test-credential"
_APIS = ("messages", "completions", "responses")


@dataclass
class Call:
    name: str
    arguments: object  # Text is sent as it is, so that it can be broken.


@dataclass
class Native:
    """A block or item in the API's own form."""

    value: dict


REFUSAL = Native({})


def call(tool, **arguments):
    return Call(tool, arguments)


class Asked:
    def __init__(self, request):
        self.body, self.headers = request.body, request.headers
        self.text = json.dumps(self.body, ensure_ascii=False)
        tools = [tool.get("function", tool) for tool in self.body.get("tools", ())]
        self.tools = {tool.get("name", tool.get("type")): tool for tool in tools}
        self.results = [_text_of(each) for each in self._results()]

    def _results(self):
        for item in self.body.get("messages") or self.body["input"]:
            if item.get("role") == "tool":
                yield item["content"]
            elif item.get("type", "").endswith("call_output"):
                yield item["output"]
            elif isinstance(item.get("content"), list):
                yield from (b["content"] for b in item["content"] if b["type"] == "tool_result")


def _text_of(content):
    return content if isinstance(content, str) else "\n".join(b.get("text", "") for b in content)


class ModelServer(Loopback):
    """A step is text, a `Call`, a list of those, a `Reply`, or a function of what was `Asked`."""

    def __init__(self, *steps):
        super().__init__(*steps)
        self.asked, self.tokens, self._ids = [], (1000, 100), itertools.count(1)
        self.anthropic = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": ANTHROPIC_KEY}
        self.openai = {"OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": OPENAI_KEY}

    def script(self, *steps):
        self.replies = list(steps)

    def answer(self, request):
        api = request.path.rpartition("/")[2]
        if request.method != "POST" or api not in _APIS:
            return failure(404)
        self.asked.append(asked := Asked(request))
        step = self.next_reply()
        step = step(asked) if callable(step) else step
        if isinstance(step, Reply):
            return step
        return getattr(self, f"_{api}")(step if isinstance(step, list) else [step], request.body)

    def _messages(self, parts, body):
        refused = parts == [REFUSAL]
        blocks = [] if refused else [self._block(part) for part in parts]
        calls = any(block["type"] == "tool_use" for block in blocks)
        stop = "refusal" if refused else "tool_use" if calls else "end_turn"
        usage = {"input_tokens": self.tokens[0], "output_tokens": self.tokens[1]}
        if searches := sum(block["type"] == "server_tool_use" for block in blocks):
            usage["server_tool_use"] = {"web_search_requests": searches, "web_fetch_requests": 0}
        message = {"id": f"msg_{next(self._ids)}", "type": "message", "role": "assistant"}
        message |= {"model": body["model"], "stop_sequence": None}
        if not body.get("stream"):
            return Reply(message | {"content": blocks, "stop_reason": stop, "usage": usage})
        begun = message | {
            "content": [],
            "stop_reason": None,
            "usage": usage | {"output_tokens": 1},
        }
        stream = [{"type": "message_start", "message": begun}]
        for index, block in enumerate(blocks):
            if block["type"] == "tool_use":
                empty = block | {"input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            else:
                empty, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
            stream += [
                {"type": "content_block_start", "index": index, "content_block": empty},
                {"type": "content_block_delta", "index": index, "delta": delta},
                {"type": "content_block_stop", "index": index},
            ]
        ending = {"stop_reason": stop, "stop_sequence": None}
        stream.append({"type": "message_delta", "delta": ending, "usage": usage})
        return events([*stream, {"type": "message_stop"}])

    def _block(self, part):
        if isinstance(part, Call):
            name = f"toolu_{next(self._ids)}"
            return {"type": "tool_use", "id": name, "name": part.name, "input": part.arguments}
        return part.value if isinstance(part, Native) else {"type": "text", "text": part}

    def _function(self, part):
        text = part.arguments if isinstance(part.arguments, str) else json.dumps(part.arguments)
        return {"name": part.name, "arguments": text}

    def _completions(self, parts, body):
        calls = [
            {"id": f"call_{next(self._ids)}", "type": "function", "function": self._function(part)}
            for part in parts
            if isinstance(part, Call)
        ]
        text = "".join(part for part in parts if isinstance(part, str)) or None
        message = {"role": "assistant", "content": text, "tool_calls": calls or None}
        choice = {
            "index": 0,
            "message": message,
            "finish_reason": "tool_calls" if calls else "stop",
        }
        usage = {"prompt_tokens": self.tokens[0], "completion_tokens": self.tokens[1]}
        reply = {"id": f"chat_{next(self._ids)}", "object": "chat.completion", "created": 1}
        usage["total_tokens"] = sum(self.tokens)
        return Reply(reply | {"model": body["model"], "choices": [choice], "usage": usage})

    def _responses(self, parts, body):
        items = [self._item(part) for part in parts]
        usage = {
            "input_tokens": self.tokens[0],
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": self.tokens[1],
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": sum(self.tokens),
        }
        begun = {"id": f"resp_{next(self._ids)}", "object": "response", "model": body["model"]}
        begun |= {"created_at": 1_798_000_000, "tools": [], "tool_choice": "auto"}
        begun |= {"parallel_tool_calls": True, "status": "in_progress", "output": []}
        whole = begun | {"status": "completed", "output": items, "usage": usage}
        if not body.get("stream"):
            return Reply(whole)
        done = [
            {"type": "response.output_item.done", "output_index": index, "item": item}
            for index, item in enumerate(items)
        ]
        ends = {"type": "response.completed", "response": whole}
        return events([{"type": "response.created", "response": begun}, *done, ends])

    def _item(self, part):
        number = next(self._ids)
        item = {"id": f"item_{number}", "status": "completed"}
        if isinstance(part, Call):
            return item | {
                "type": "function_call",
                "call_id": f"call_{number}",
                **self._function(part),
            }
        if isinstance(part, Native):
            return item | part.value
        text = {"type": "output_text", "text": part, "annotations": []}
        return item | {"type": "message", "role": "assistant", "content": [text]}
