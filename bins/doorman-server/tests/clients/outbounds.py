"""Every kind of upstream that Doorman speaks to: its mock, and its settings in Doorman."""

from dataclasses import dataclass

from mocks import openai_like
from mocks.gemini import GEMINI
from mocks.messages import ANTHROPIC
from mocks.server import Provider


@dataclass(frozen=True)
class Outbound:
    api: str
    provider: Provider
    model: str
    path: str = "/v1"
    embedding_model: str | None = None
    signs_reasoning: bool = False
    upstream_settings: str = ""
    deployment_settings: str = ""

    @property
    def external(self) -> bool:
        return self.api not in ("vllm", "ollama", "llama-cpp")

    @property
    def batches_embeddings(self) -> bool:
        return self.api in ("openai", "azure")


def _chat(api: str, provider: Provider, path: str, settings: str = "") -> Outbound:
    return Outbound(
        api,
        provider,
        "gpt-5.6-sol",  # Later models take tools only through Responses.
        path,
        embedding_model="text-embedding-3-small",
        upstream_settings=settings,
        deployment_settings='endpoint = "chat"',
    )


def _responses(api: str, provider: Provider, path: str) -> Outbound:
    settings = 'endpoint = "responses"'
    return Outbound(
        api, provider, "gpt-6.2-sol", path, signs_reasoning=True, deployment_settings=settings
    )


def _self_hosted(api: str, provider: Provider, settings: str = "") -> Outbound:
    return Outbound(api, provider, "olmo", embedding_model="nomic", deployment_settings=settings)


_OLLAMA = """max_input_tokens = 32000
features = ["tools", "images", "structured_output", "reasoning"]"""

OUTBOUNDS = {
    "openai-chat": _chat("openai", openai_like.OPENAI_CHAT, "/v1"),
    "openai-responses": _responses("openai", openai_like.OPENAI_RESPONSES, "/v1"),
    "azure-chat": _chat("azure", openai_like.AZURE_CHAT, "/openai/v1"),
    "azure-responses": _responses("azure", openai_like.AZURE_RESPONSES, "/openai/v1"),
    "azure-classic": _chat(
        "azure", openai_like.AZURE_CLASSIC, "/openai", 'api_version = "2024-10-21"'
    ),
    "anthropic": Outbound("anthropic", ANTHROPIC, "claude-opus-5-6", signs_reasoning=True),
    "gemini": Outbound(
        "gemini", GEMINI, "gemini-4-argon", "/v1beta", "gemini-embedding-2", signs_reasoning=True
    ),
    "vllm": _self_hosted("vllm", openai_like.VLLM),
    "ollama": _self_hosted("ollama", openai_like.OLLAMA, _OLLAMA),
    "llama-cpp": _self_hosted("llama-cpp", openai_like.LLAMA_CPP),
}

ONE_OF_EACH_FORMAT = ["anthropic", "openai-responses", "gemini", "vllm"]
