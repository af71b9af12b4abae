"""Random programs of 5 to 25 chained statements, in which one op's result meets the edge cases of the next.

A case's `source.txt` holds its program:

    input x0 float32 N,4           N and T are dynamic sizes
    layer fc nn.Linear(4, 3)
    v0 = self.fc(x0).sum()
    return v0,
"""
