"""What synthesis starts from, read and checked before any model is called."""

import math
from collections.abc import Iterator
from functools import cached_property

from manyturn.errors import InputError
from manyturn.params import load, locate, read_yaml, validate
from manyturn.readers.seeds import read_seeds
from manyturn.studies.harassment.design import DialogueSet, Synthesis
from manyturn.studies.harassment.scenes import Sketch, Written
from manyturn.studies.harassment.synthesis import WriterPrompts, scene_id
from manyturn.studies.harassment.three_prompts import FormPrompts

MAX_POSTS = 100_000  # in one set's files; the search for near duplicates compares every pair


class Sources:
    def __init__(self, design: Synthesis) -> None:
        self.design = design
        self.prompts = _prompts(design.prompts)
        self.posts = {name: _posts(source) for name, source in design.sets.items()}
        self.wanted = {name: source.generate for name, source in design.sets.items()}
        self.per_seed = {name: source.per_seed for name, source in design.sets.items()}
        self.written = {name: _written(source) for name, source in design.sets.items()}

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys([self.design.prompts, *self._set_files()]))

    @property
    def most(self) -> dict[str, int]:
        """Each set's size if every seed yields a dialogue."""
        drawn = {
            name: min(math.ceil(wanted / self.per_seed[name]), len(set(self.posts[name])))
            for name, wanted in self.wanted.items()
        }
        # The tuning set draws first, and no seed serves both.
        left = len({*self.posts["memory"], *self.posts["tuning"]}) - drawn["tuning"]
        drawn["memory"] = min(drawn["memory"], left)
        return {
            name: len(self.written[name]) + min(count * self.per_seed[name], self.wanted[name])
            for name, count in drawn.items()
        }

    @property
    def most_turns(self) -> dict[str, int]:
        """The same, in messages of the harasser's."""
        each = math.ceil(self.design.messages / 2)
        return {
            name: sum(len(sketch.dialogue[::2]) for sketch in written)
            + each * (self.most[name] - len(written))
            for name, written in self.written.items()
        }

    @cached_property
    def post_ids(self) -> dict[str, str]:
        """The seed post's id for each scene that may share it with others. Neither id holds any text."""
        return {
            scene_id(post, copy): scene_id(post)
            for name, posts in self.posts.items()
            if (copies := min(self.per_seed[name], self.wanted[name])) > 1
            for post in set(posts)
            for copy in range(copies)
        }

    def _set_files(self) -> Iterator[str]:
        for source in self.design.sets.values():
            yield from (seeds.file for seeds in source.seeds)
            yield from filter(None, [source.written])


def _prompts(file: str) -> WriterPrompts | FormPrompts:
    """The file decides the method: with `steps` it has three prompts, and otherwise a question a field."""
    values = read_yaml(path := locate(file))
    if isinstance(values, dict) and "steps" in values:
        return validate(values, FormPrompts, str(path))
    return validate(values, WriterPrompts, str(path))


def _posts(source: DialogueSet) -> list[str]:
    posts: list[str] = []
    for seeds in source.seeds:
        posts += list(read_seeds(locate(seeds.file), **seeds.model_dump(exclude={"file"}))["text"])
        if len(posts) > MAX_POSTS:
            raise InputError(f"{seeds.file} brings its set to over {MAX_POSTS:,} posts. Draw a sample.")
    return posts


def _written(source: DialogueSet) -> list[Sketch]:
    return load(locate(source.written), Written).scenes if source.written else []
