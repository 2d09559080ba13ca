"""From which language into which each corpus of a run goes."""

from dataclasses import dataclass, replace
from typing import Any, Self

from ...data.corpus import Corpus
from ...data.multilingual import Multilingual, listed
from ...errors import UserError
from ...languages import Match, match_tags, parse_tag
from .other_tasks import learns_another_task, without_rules_of_translation
from .recipe import Recipe
from .run_folder import RunFolder
from .starting_model import StartingModel

Direction = tuple[Any, Any]  # two codes. Only a model that is fine-tuned in one direction may lack them.


@dataclass(frozen=True)
class Directions:
    """A corpus that names no language has that of the first corpus, or else of the starting model or the teacher."""

    recipe: Recipe
    first: Direction
    is_single: bool = False  # whatever the corpora say
    translates: bool = True

    @classmethod
    def of_run(
        cls, recipe: Recipe, start: StartingModel | None, teacher: StartingModel | None, folder: RunFolder
    ) -> Self:
        config, tokenizer = (start.loaded[0].config, start.loaded[1]) if start else (None, None)
        sayers = (recipe.corpora[0], config, teacher and teacher.loaded[0].config)
        source, target = (
            next(filter(None, (getattr(sayer, side, None) for sayer in sayers)), None)
            for side in ("source_lang", "target_lang")
        )
        frozen = folder.read("plan")
        began_single = frozen is not None and "multilingual" not in frozen["config"]
        has_labels = bool(getattr(tokenizer, "supported_language_codes", None))  # Marian's ">>deu<<", in the text
        if learns_another_task(recipe, config or (teacher and teacher.loaded[0].config)):
            return cls(recipe, (None, None), is_single=True, translates=False)
        directions = cls(recipe, (source, target), began_single or has_labels)
        if not (source and target) and (not start or Multilingual.of(config) or len(directions.all) > 1):
            raise UserError("name the two languages, as in --source-lang en --target-lang de.")
        if recipe.both_directions and any(source == target for source, target in directions.all):
            raise UserError("--both-directions needs two different languages. Give each side a name of its own.")
        if recipe.both_directions and has_labels:
            raise UserError("this model reads its target language from each line. Leave out --both-directions.")
        return directions

    @property
    def all(self) -> list[Direction]:
        given = [self.of(corpus) for corpus in self.recipe.corpora]
        return list(dict.fromkeys(given + [each[::-1] for each in given if self.recipe.both_directions]))

    def named(self, corpus: Corpus) -> Corpus:
        return with_languages(corpus, self.first) if self.translates else without_rules_of_translation(corpus)

    def of(self, corpus: Corpus) -> Direction:
        """A language goes by the first code that the run has for it, so `de-DE` and `deu` join an earlier `de`."""
        if self.is_single:
            return self.first
        codes = [code for each in (*self.recipe.corpora, corpus) for code in self.named(each).languages]

        def first_code(code: Any) -> Any:
            return code if code in self.first else next(each for each in codes if is_same_language(each, code))

        source, target = map(first_code, self.named(corpus).languages)
        return source, target

    def validated_by(self, corpus: Corpus) -> Direction:
        if (direction := self.of(corpus)) not in self.all:
            raise UserError(
                f"{corpus.name} would validate {listed([direction])}, but the run trains {listed(self.all)}. "
                "Give it as the `valid` of one of the corpora."
            )
        return direction


def is_same_language(one: str | None, other: str | None) -> bool:
    return one == other or match_tags(parse_tag(one or ""), parse_tag(other or "")) >= Match.COMPATIBLE


def with_languages(corpus: Corpus, defaults: Direction) -> Corpus:
    return replace(corpus, source_lang=corpus.source_lang or defaults[0], target_lang=corpus.target_lang or defaults[1])
