"""Action rules that tests name in `explore.rule`."""

import torch

SEEN = []


def watched(q, sigma, c, generator):
    SEEN.append((q.clone(), sigma.clone()))
    return q.neg_()


def hopeless(q, sigma, c, generator):
    return torch.full_like(q, -torch.inf)


def transposed(q, sigma, c, generator):
    return q.T


def undefined(q, sigma, c, generator):
    return q.log()
