import numpy as np
import pytest
import torch

from smarthome.agents.learning.optimisers import Adam, Soap
from smarthome.agents.learning.ppo import losses
from smarthome.agents.learning.ppo.descent import Descent
from smarthome.agents.learning.ppo.imitation import regrets_of
from smarthome.agents.learning.ppo.sampling import sampled
from smarthome.agents.learning.stacked import StackedMlp


def test_advantages_by_hand():
    # Errors: 1 + 0.5·2 − 4 = −2, then 2 + 0.5·6 − 2 = 3, then 3 + 0.5·10 − 6 = 2.
    rewards, values = torch.tensor([1.0, 2, 3]), torch.tensor([4.0, 2, 6, 10])
    assert losses.advantages(rewards, values, 0.5, 0).tolist() == [-2, 3, 2]
    assert losses.advantages(rewards, values, 0.5, 0.5).tolist() == [-1.125, 3.5, 2]
    assert losses.advantages(rewards, values, 1, 1).tolist() == [12, 13, 7]  # returns − values


def test_each_twin_is_judged_against_the_others_of_its_day():
    estimates = torch.tensor([[1.0, 2, 6, 100, 100, 103]])
    assert losses.against_twins(estimates, 3).tolist() == [[-3, -1.5, 4.5, -1.5, -1.5, 3]]


def test_the_losses_by_hand():
    new, old = torch.tensor([[0.75, 0.25]] * 4).log(), torch.tensor([[0.5, 0.5]] * 4).log()
    actions, advantage = torch.tensor([[0], [0], [1], [1]]), torch.tensor([[2.0], [-2], [2], [-2]])
    # The ratios are 1.5 and 0.5; the clip takes away only what would be a gain.
    clipped = losses.clipped_loss(new, old, actions, advantage, 0.2)
    assert clipped.tolist() == pytest.approx([-2.4, 3, -1, 1.6])
    assert losses.expected(new, torch.tensor([4.0, 8]))[0] == pytest.approx(5)
    assert losses.divergence(new, old)[0] == pytest.approx(np.log(4 / 3) / 2)


@pytest.mark.parametrize("method", ["adam", "soap"])
def test_autograd_descends_as_the_hand_written_step_does(method):
    ours, theirs = (StackedMlp(1, 2, (3, 4, 2), activation="tanh") for _ in range(2))
    for network in (ours, theirs):
        network.initialise([0])
    descent, by_hand = Descent(ours, method, "policy"), {"adam": Adam, "soap": Soap}[method](theirs)
    inputs = torch.randn(2, 50, 3, generator=torch.Generator().manual_seed(0))
    first = ours.forward(inputs).square().mean()
    for number in range(1, 21):
        descent.step(ours.forward(inputs).square() / 2, 0.01)
        kept = []
        theirs.backward(kept, theirs.forward(inputs, kept) / 50, by_hand.gradient)
        by_hand.step(number, 0.01)
    lost, expected = (network.forward(inputs).square().mean().item() for network in (ours, theirs))
    assert lost == pytest.approx(expected, abs=0.05 * first.item()) and lost < first / 2


def test_tanh_networks_have_the_right_gradient():
    network = StackedMlp(1, 1, (3, 4, 1), activation="tanh")
    network.initialise([0])
    inputs, kept, gradient = torch.linspace(-2, 2, 15).view(1, 5, 3), [], network.zeros_like()
    network.backward(kept, torch.ones_like(network.forward(inputs, kept)), gradient)
    first = network.weights[0].clone().requires_grad_()
    (torch.tanh(inputs @ first + network.biases[0]) @ network.weights[1]).sum().backward()
    torch.testing.assert_close(gradient.weights[0], first.grad)


def test_the_kl_penalty_rises_and_falls_outside_a_factor_of_two():
    adapted = losses.adapted_penalty(torch.ones(3), torch.tensor([0.004, 0.015, 0.03]), 0.01)
    assert adapted.tolist() == [0.5, 1, 1.5]


@pytest.mark.parametrize(("chance", "action"), [(0.0, 1), (0.24, 1), (0.26, 3), (1.0, 3)])
def test_sampling_never_picks_a_blocked_action(chance, action):
    log_probs = torch.tensor([0, 0.25, 0, 0.75, 0]).log()
    assert sampled(log_probs, torch.tensor([chance])) == action


def test_an_illegal_setting_has_the_regret_of_the_one_that_replaces_it():
    values = np.array([[-5, -np.inf, -2], [-np.inf, -7, -np.inf]])
    assert regrets_of(values).tolist() == [[3, 3, 0], [0, 0, 0]]
