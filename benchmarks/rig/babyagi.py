"""This module runs langchain-experimental's BabyAGI, whose ZeroShot agent has Search and TODO."""

import io
from contextlib import redirect_stdout
from typing import Any

import faiss
from langchain_classic.agents import AgentExecutor, ZeroShotAgent
from langchain_classic.chains import LLMChain
from langchain_community.docstore import InMemoryDocstore
from langchain_community.vectorstores import FAISS
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import Tool
from langchain_experimental.autonomous_agents import BabyAGI

from rig.bench import Bench, Peer
from rig.records import Attempt
from taskmill.retrieval.embedding import Embedder

_ITERATIONS = 3
_AGENT_STEPS = 4
_REPLY_TOKENS = 256


class _Embeddings(Embeddings):
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    def embed_documents(self, texts: list[str]) -> Any:
        return self._embedder.embed(texts).tolist()

    def embed_query(self, text: str) -> Any:
        return self.embed_documents([text])[0]


class _Recording(BabyAGI):
    """A BabyAGI that keeps its tasks' results, which the original only prints."""

    results: list[str]

    def execute_task(self, *arguments: Any, **options: Any) -> str:
        self.results.append(result := super().execute_task(*arguments, **options))
        return result


def classic_loop(llm: BaseChatModel, embedder: Embedder, **options: Any) -> _Recording:
    memory = FAISS(_Embeddings(embedder), faiss.IndexFlatL2(embedder.width), InMemoryDocstore(), {})
    return _Recording.from_llm(llm, memory, results=[], **options)


def babyagi(bench: Bench, question: str) -> Attempt:
    with bench.peer(_REPLY_TOKENS) as peer, redirect_stdout(io.StringIO()):
        options = {"task_execution_chain": _executor(peer), "max_iterations": _ITERATIONS}
        loop = classic_loop(peer.llm, bench.resources.embedder, **options)
        try:
            loop.invoke({"objective": question})
        except ValueError:  # its own crash, on a task number that is no number
            return peer.attempt(loop.results or [""], finished=False)
    return peer.attempt(loop.results, finished=True)


def _executor(peer: Peer) -> AgentExecutor:
    def todo(objective: str) -> str:
        return peer.llm.invoke(f"Write a short to-do list for this objective: {objective}").text

    tools = [
        Tool("Search", peer.search, "Finds facts in the documents. Input: a query."),
        Tool("TODO", todo, "Writes a to-do list. Input: an objective."),
    ]
    prompt = ZeroShotAgent.create_prompt(
        tools,
        prefix="You do one task towards this objective: {objective}. Tasks done: {context}.",
        suffix="Question: {task}\n{agent_scratchpad}",
        input_variables=["objective", "task", "context", "agent_scratchpad"],
    )
    agent = ZeroShotAgent(llm_chain=LLMChain(llm=peer.llm, prompt=prompt))
    return AgentExecutor(
        agent=agent, tools=tools, max_iterations=_AGENT_STEPS, handle_parsing_errors=True
    )
