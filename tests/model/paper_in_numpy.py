"""The paper's equations for one sentence pair, in NumPy, head by head. It shares only the weights with the model."""

import numpy as np


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def positional_encoding(length, d_model):
    table = np.empty((length, d_model))
    for i in range(d_model // 2):
        angles = np.arange(length) / 10000 ** (2 * i / d_model)
        table[:, 2 * i], table[:, 2 * i + 1] = np.sin(angles), np.cos(angles)
    return table


class Paper:
    def __init__(self, model):
        self.config = model.config
        self.weights = {name: value.double().numpy() for name, value in model.state_dict().items()}
        self.embedding = self.weights["model.shared.weight"]

    def layer_norm(self, x, name):
        standardised = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return standardised * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def multi_head(self, x, name, memory=None, causal=False):
        memory = x if memory is None else memory
        w_q, w_k, w_v = (
            np.split(self.weights[f"{name}.{letter}_proj.weight"].T, self.config.num_heads, axis=1) for letter in "qkv"
        )
        heads = []
        for i in range(self.config.num_heads):
            q, k, v = x @ w_q[i], memory @ w_k[i], memory @ w_v[i]
            scores = q @ k.T / np.sqrt(self.config.d_k)
            if causal:
                scores[np.triu_indices(len(x), 1)] = -np.inf
            heads.append(softmax(scores) @ v)
        return np.concatenate(heads, axis=1) @ self.weights[f"{name}.out_proj.weight"].T

    def feed_forward(self, x, name):
        w_1, b_1, w_2, b_2 = (self.weights[f"{name}.fc{i}.{part}"] for i in "12" for part in ("weight", "bias"))
        return np.maximum(0, x @ w_1.T + b_1) @ w_2.T + b_2

    def residual(self, x, norm, sublayer, *arguments):
        if self.config.pre_norm:
            return x + sublayer(self.layer_norm(x, norm), *arguments)
        return self.layer_norm(x + sublayer(x, *arguments), norm)

    def embed(self, ids, side):
        if self.config.positions == "learned":
            positions = self.weights[f"model.{side}.embed_positions.weight"][: len(ids)]
        else:
            positions = positional_encoding(len(ids), self.config.d_model)
        return self.embedding[ids] * np.sqrt(self.config.d_model) + positions

    def stack(self, ids, side, memory=None):
        x = self.embed(ids, side)
        for index in range(getattr(self.config, f"{side}_layers")):
            layer = f"model.{side}.layers.{index}"
            own, cross = f"{layer}.self_attn", f"{layer}.encoder_attn"
            x = self.residual(x, f"{own}_layer_norm", self.multi_head, own, None, side == "decoder")
            if side == "decoder":
                x = self.residual(x, f"{cross}_layer_norm", self.multi_head, cross, memory)
            x = self.residual(x, f"{layer}.final_layer_norm", self.feed_forward, layer)
        return self.layer_norm(x, f"model.{side}.layer_norm") if self.config.pre_norm else x

    def logits(self, source, decoder_input):
        return self.stack(decoder_input, "decoder", self.stack(source, "encoder")) @ self.embedding.T
