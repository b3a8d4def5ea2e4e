import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from smarthome.agents.learning.optimisers import Adam
from smarthome.agents.learning.stacked import StackedMlp

MODULES = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh, "silu": torch.nn.SiLU}


def as_modules(stacked, index):
    layers = []
    for weight, bias in zip(stacked.weights, stacked.biases, strict=True):
        linear = torch.nn.Linear(*weight.shape[1:])
        linear.load_state_dict({"weight": weight[index].T, "bias": bias[index, 0]})
        layers += [linear, MODULES[stacked.activation]()]
    return torch.nn.Sequential(*layers[:-1])


@pytest.mark.parametrize("activation", MODULES)
@settings(max_examples=20)
@given(sizes=st.lists(st.integers(1, 6), min_size=2, max_size=5), seed=st.integers(0, 1000))
def test_outputs_and_gradients_match_autograd(activation, sizes, seed):
    torch.manual_seed(seed)
    stacked = StackedMlp(2, 2, sizes, activation=activation)
    stacked.initialise([seed, seed + 1])
    inputs, upstream = torch.randn(4, 7, sizes[0]), torch.randn(4, 7, sizes[-1])
    kept, gradient = [], stacked.zeros_like()
    outputs = stacked.forward(inputs, kept)
    stacked.backward(kept, upstream, gradient)
    for index in range(4):
        module = as_modules(stacked, index)
        expected = module(inputs[index])
        expected.backward(upstream[index])
        torch.testing.assert_close(outputs[index], expected)
        for layer, linear in enumerate(module[::2]):
            torch.testing.assert_close(gradient.weights[layer][index], linear.weight.grad.T)
            torch.testing.assert_close(gradient.biases[layer][index, 0], linear.bias.grad)


def test_adam_matches_torch():
    torch.manual_seed(0)
    stacked = StackedMlp(1, 1, (3, 2))
    ours, copy = Adam(stacked), stacked.flat.clone().requires_grad_()
    theirs = torch.optim.Adam([copy], lr=0.01)
    for number in range(1, 30):
        copy.grad = ours.gradient.flat.normal_().clone()
        ours.step(number, 0.01)
        theirs.step()
    assert stacked.flat.tolist() == pytest.approx(copy.tolist(), abs=1e-5)


def test_a_seed_starts_the_same_in_any_stack():
    alone, among = StackedMlp(1, 3, (4, 5, 2)), StackedMlp(3, 3, (4, 5, 2))
    alone.initialise([7])
    among.initialise([6, 7, 8])
    for name, tensor in among.by_seed().items():
        assert torch.equal(tensor[1], alone.by_seed()[name][0])
        assert not torch.equal(tensor[1], tensor[0])
