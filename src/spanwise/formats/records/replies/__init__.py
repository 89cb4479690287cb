"""Reading a language model's reply, in three steps.

1. Find the answer: `envelopes` takes off a client's wrapper, and `preambles` the model's reasoning
   and a repeated prompt.
2. Turn it into `items`: `forms` tells which form it has, and `data` or `lines` reads that form.
3. Account for the rest: `reading` counts what was passed over, cut off or unreadable.
"""
