"""Asking a language model: about a review's doubtful texts, and for the everyday names of a taxonomy's nodes.

protocol.py        questions packed into chat requests, and answers read out of replies
language_model.py  `LanguageModel`, which keeps every answer, so that nothing is asked twice
server.py          a model behind an OpenAI-compatible server
batch.py           a model reached through that protocol's batch files
prompts.py         what is asked
shortlist.py       the nodes that the model may choose from
selection.py       the texts on which an answer is worth most
consultation.py    `Consultation`, the rounds of asking and learning: start there
synonyms.py        the everyday names
"""

from sortal.consulting.batch import BatchModel
from sortal.consulting.consultation import Consultation
from sortal.consulting.language_model import AnswerStore, LanguageModel
from sortal.consulting.server import ServerModel
from sortal.consulting.synonyms import write_synonyms

__all__ = ["AnswerStore", "BatchModel", "Consultation", "LanguageModel", "ServerModel", "write_synonyms"]
