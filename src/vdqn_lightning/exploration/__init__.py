"""Every way of exploring: σ's targets, novelty, the action rules and c. None knows an algorithm."""
