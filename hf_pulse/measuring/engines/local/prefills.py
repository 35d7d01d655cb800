"""Running the model over subjects' prompts, and keeping the result for their next question."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ....models.backend import Backend
from ....models.devices.batch_size import BatchSize
from ....models.passes.stepper import Stepper
from ....models.rows import joined, padded_together
from ....models.vision.feature_cache import cached_features, keep_prompt, scoped_cache
from ....models.vision.features import can_keep_features, replacing_pixels, without_pixels
from ....storage.scoped import Kind
from ...sources.pictures import Pictures
from ..protocol import Subject
from .batches import Prefill
from .prompts import Prompt, PromptMaker

_PREFILLS = Kind("prefills", "prefills", lambda prefill: prefill.stepper.nbytes)


class Prefills:
    """`held` has the latest ones, oldest first. `room` is the tokens that have to fit after a picture."""

    def __init__(self, backend: Backend, pictures: Pictures, prompts: PromptMaker, size: BatchSize) -> None:
        self._backend, self._digests, self._prompts, self._size = backend, pictures.digests, prompts, size
        self.held: dict[Subject, Prefill] = {}
        self.room = 0

    def of(self, subjects: Sequence[Subject]) -> dict[Subject, Prefill]:
        ready = {one: kept for one in subjects if (kept := self.held.pop(one, None) or self._from_cache(one))}
        while sum(prefill.stepper.length for prefill in self.held.values()) > self._size.tokens_kept:
            del self.held[next(iter(self.held))]
        prompts = self._prompts.of([subject for subject in subjects if subject not in ready])
        pictures = {subject: prompt for subject, prompt in prompts.items() if isinstance(subject, int)}
        for subject, prompt in prompts.items():
            self._backend.require_fit(prompt.inputs["input_ids"].shape[1] + (self.room if subject in pictures else 0))
        if can_keep_features(self._backend):
            prompts |= self._encoded({number: prompt for number, prompt in pictures.items() if not prompt.features})
        for group in padded_together(self._backend, {one: prompts[one].inputs for one in prompts}, self._size):
            ready |= self._computed({subject: prompts[subject] for subject in group})
        self.held |= ready
        return ready

    def _encoded(self, prompts: Mapping[int, Prompt]) -> dict[Subject, Prompt]:
        """Returns the prompts with features in place of their pixels, and puts both in the cache."""
        names = {number: (self._digests[number], len(prompt.visual)) for number, prompt in prompts.items()}
        inputs = {names[number]: prompt.inputs for number, prompt in prompts.items()}
        features = cached_features(self._backend, list(inputs), lambda name: (inputs[name], name[1]), self._size)
        encoded: dict[Subject, Prompt] = {}
        for number, name in names.items():
            if name in features:
                encoded[number] = prompts[number]._replace(inputs=without_pixels(inputs[name]), features=features[name])
                keep_prompt(self._backend, self._prompts.before, self._digests[number], encoded[number].inputs)
        return encoded

    def _computed(self, prompts: Mapping[Subject, Prompt]) -> dict[Subject, Prefill]:
        inputs = joined(self._backend, [prompt.inputs for prompt in prompts.values()])
        if features := [prompt.features for prompt in prompts.values() if prompt.features]:
            inputs = replacing_pixels(self._backend, inputs, features)
        stepper = Stepper.prefill(self._backend.model, inputs)
        stepper.logits = stepper.logits[..., :0].clone()  # nobody reads them
        prefills = {subject: Prefill(stepper, row, prompts[subject].visual) for row, subject in enumerate(prompts)}
        for subject, (_, row, visual) in prefills.items():
            # On a GPU, taking the rows apart and joining them again would take longer than another prefill.
            if isinstance(subject, int) and self._backend.device.type == "cpu":
                unpinned = Prefill(replace(stepper.row(row), model=None), 0, visual)
                scoped_cache(self._backend).put(_PREFILLS, (self._prompts.before, self._digests[subject]), unpinned)
        return prefills

    def _from_cache(self, subject: Subject) -> Prefill | None:
        if not isinstance(subject, int):
            return None
        kept = scoped_cache(self._backend).get(_PREFILLS, (self._prompts.before, self._digests.get(subject)))
        return None if kept is None else kept._replace(stepper=replace(kept.stepper, model=self._backend.model))
