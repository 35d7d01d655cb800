"""What S-ATM and tracing cost a token, and what the gate and tracing cost in memory."""

import hf_pulse
from hf_pulse.generation.satm.captions import captions_for
from hf_pulse.inputs.questions.chat import images_in
from measuring import SmolVLM, interleave, now, peak_bytes, ratio, seconds_a_token

TOKENS, ROUNDS = 24, 7


def traced(real, inputs, run):
    with hf_pulse.AttentionRecorder(real.model, real.processor, inputs):
        return run()


def time_a_token(real):
    model, chat, inputs = real.model, real.chat(3), real.inputs(3)
    started = now()
    captions = captions_for(real.backend, images_in(chat), hf_pulse.SATMConfig())
    print(f"Captioning three images, vision tower included: {now() - started:.1f} s")
    satm = hf_pulse.SATM(real.processor, chat, captions=captions)
    doubled = real.inputs(3, rows=2)

    def stock():
        return seconds_a_token(model, inputs, TOKENS)

    runs = {
        "stock": stock,
        "stock on two rows": lambda: seconds_a_token(model, doubled, TOKENS),
        "S-ATM": lambda: seconds_a_token(model, inputs, TOKENS, custom_generate=satm),
        "tracing": lambda: traced(real, inputs, stock),
    }
    times = interleave(runs, ROUNDS)
    for name in list(runs)[1:]:
        print(
            f"{name}, time a token / stock: {ratio(times[name], times['stock'])};",
            f"stock {1000 * min(times['stock']):.0f} ms",
            flush=True,
        )


def memory(real):
    model, inputs = real.model, real.inputs(6)
    config = hf_pulse.PulseFocusConfig.grounded()
    pulse = hf_pulse.PulseFocusLogitsProcessor(model, real.processor, inputs, config, max_new_tokens=10**6)
    length = {"min_new_tokens": 32, "max_new_tokens": 32}
    stock, gated = (
        peak_bytes(lambda extra=extra: model.generate(**inputs, **length, logits_processor=extra))
        for extra in ([], [pulse])
    )
    pulse.close()
    print(f"Gate, peak memory / stock: {gated / stock:.3f} of {stock / 2**20:.0f} MiB, weights not counted")
    for count in (4, 40):
        inputs = real.inputs(count)

        def generate(inputs=inputs):
            return model.generate(**inputs, min_new_tokens=8, max_new_tokens=8)

        plain, recorded = (
            peak_bytes(generate),
            peak_bytes(lambda inputs=inputs, run=generate: traced(real, inputs, run)),
        )
        tokens = inputs["input_ids"].shape[1]
        print(
            f"Tracing {count} images ({tokens} tokens):",
            f"{(recorded - plain) / 1024:+.0f} KiB on a peak of {plain / 2**20:.0f} MiB",
            flush=True,
        )


if __name__ == "__main__":
    smolvlm = SmolVLM()
    time_a_token(smolvlm)
    memory(smolvlm)
