"""The statements that a program is drawn from.

Each line is `KINDS RANKS TEXT`: the dtypes (float, int, bool) and ranks of the operand {a}, and an expression, or
statements that set {o}, with `;` for a new line and `>` to indent it. Any other field is a key of WORDS or a method of
`Fields`. A field has one value in a statement, and a trailing digit draws another.
"""

# ruff: noqa: E501 (a template is one line)

TEMPLATES = {
    "arithmetic": """
        fi 0-5 {a} {op} {b}
        fi 0-5 {b} {op} {a}
        fi 0-5 {a} {op} {k}
        fi 0-5 {k} {op} {a}
        fi 0-5 {a} {op} {s}
        fi 0-5 {s} {op} {a}
        fi 0-5 {a} {div} {k}
        fi 0-5 {a} {div} (P.abs({b}) + 1)
        fi 0-5 {s} {div} (-P.abs({a}) - 1)
        fi 0-5 P.{minmax}imum({a}, {b})
        fi 0-5 P.{minmax}imum({s}, {a})
        fi 0-5 P.clip({a}, -1, 2)
        fi 0-5 P.clip({a}, {minmax}={s})
        fi 0-5 {a} ** 2
        fi 0-5 -{a}
        fi 0-5 P.abs({a})
        fi 0-5 P.scale({a}, {k}, {k1}, {flag})
        fi 0-5 P.add_n([{a}, {same}, {a}])
        f 0-5 P.{unary}({a})
        f 0-5 F.{activation}({a})
        f 0-5 P.{positive}(P.abs({a}) + 0.5)
        f 0-5 P.pow(P.abs({a}) + 0.5, P.tanh({b}))
        f 0-5 P.lerp({a}, {b}, {s})
        f 0-5 P.scale({a}, {s})""",
    "logic": """
        fi 0-5 {a} {compare} {b}
        fi 0-5 {s} {compare} {a}
        fi 0-5 {a} {compare} {k}
        b 0-5 P.logical_{logical}({a}, {mask})
        b 0-5 {a} & ~({mask})
        b 0-5 P.logical_not({a})
        b 0-5 P.{anyall}({a})
        b 1-5 P.{anyall}({a}, {axes}, keepdim={flag})
        fi 0-5 P.where({mask}, {a}, {b})
        fi 0-5 P.where({c}, {s}, {a})
        fi 0-5 P.where({mask}, {a}, {k})
        fi 0-5 P.masked_fill({a}, {mask}, {k})
        fi 0-5 P.masked_fill({a}, {mask}, {s})
        fi 0-5 {a} * ({mask}).astype({a}.dtype)
        fi 0-5 P.equal_all({a}, {same})
        f 0-5 P.isfinite({a})""",
    "dtypes": """
        fib 0-5 {a}.astype({dtype})
        fib 0-5 {a}.astype({dtype}).astype({dtype1})
        fib 0-5 ({a}.astype('float32') * 3.7).astype({itype})
        fib 0-5 {a} {op} {mixed}
        fib 0-5 {mixed} {compare} {a}
        fi 0-5 {a} {op} {n}
        fi 0-5 {a} / {n}
        ib 0-5 {a} {op} 0.5
        fib 0-5 P.{fill}_like({a}, dtype={dtype})
        fib 0-5 P.full_like({a}, {k})
        fib 1-5 {a}.sum({axes}, dtype={dtype})
        fi 1-5 P.cumsum({a}, {axis}, dtype={dtype})
        fi 0-5 {a} {op} P.to_tensor({k}, dtype={a}.dtype)""",
    "reductions": """
        fib 0-5 {a}.sum()
        fi 0-5 P.{reduce}({a})
        fi 0-5 P.{reduce}({a}, keepdim=True)
        fi 1-5 P.{reduce}({a}, {axes}, keepdim={flag})
        fi 1-5 P.{reduce}({a}, {axis})
        f 1-5 P.{statistic}({a}, axis={axis}, keepdim={flag})
        f 1-5 P.{statistic}({a})
        f 1-5 P.linalg.norm({a}, {small}, {axis}, {flag})
        fi 0-5 P.arg{minmax}({a}, keepdim={flag})
        fi 1-5 P.arg{minmax}({a}, {axis}, {flag}, {itype})
        fi 0-5 P.cumsum({a})
        fi 1-5 P.cumsum({a}, {axis})
        fi 1-5 P.sort({a}, {axis}, {flag})
        f 1-5 P.argsort({a}, {axis}, {flag})
        f 1-5 P.topk({a}, {small}, {axis}, {flag})[{bit}]
        f 1-5 P.topk({a}, {n})[0]
        f 1-5 F.softmax({a}, {axis})
        f 1-5 F.log_softmax({a}, {axis})
        f 1-5 F.normalize({a}, axis={axis})
        f 0-5 F.{loss}_loss({a}, {same})
        fi 1-5 P.count_nonzero({a})
        i 1-5 P.unique({a})""",
    "sizes": """
        fib 1-5 P.shape({a})
        fib 1-5 P.shape({a})[{axis}]
        fib 1-5 P.shape({a})[{axis}] {op} {n}
        fib 1-5 (P.shape({a})[{axis}] + {small}) {div} {n}
        fib 1-5 P.prod(P.shape({a})[{bit}:])
        fib 0-5 P.numel({a})
        fib 0-5 P.arange({n}, dtype={dtype})
        fib 0-5 P.arange({n}, -{n1}, -{small})
        fib 0-5 P.linspace(0, {k}, {n} + 1)
        fi 0-5 P.full([{n}, {small}], {s}, {a}.dtype)
        fib 1-5 P.full(P.shape({a}), {k}, {dtype})
        fib 0-5 P.{fill}([{n}, {n1}], {dtype})
        fib 0-5 P.eye({n}, {small})
        fib 1-5 {a}.reshape([{a}.shape[{axis}], -1])
        fib 1-5 {a}.reshape([-1, 1, P.shape({a})[{axis}]])
        fib 2-5 {a}.reshape([{a}.shape[0] * {a}.shape[1], -1])
        fib 2-4 {a}.reshape(P.concat([P.shape({a})[1:], P.shape({a})[:1]]))
        fib 1-5 {a}.flatten().reshape(P.shape({a}))
        fib 0-3 {a}.expand([{n}] + {keep})
        fi 1-4 P.expand({s}, P.shape({a}))
        fib 0-2 P.tile({a}, [{n}, {small}])
        fi 1-5 {a} * {a}.shape[{axis}]
        f 1-5 {a} / P.shape({a})[{axis}].astype({a}.dtype) ** 0.5
        fi 1-5 P.roll({a}, {n}, {axis})
        i 0-2 F.sequence_mask(P.abs({a}) % 4, {n} + 3, {dtype})""",
    "layout": """
        fib 0-4 {a}.unsqueeze({axis})
        fib 0-3 {a}.unsqueeze([0, -1])
        fib 0-5 {a}.squeeze()
        fib 1-5 {a}.squeeze({axis})
        fib 0-5 {a}.flatten()
        fib 2-5 {a}.flatten({bit}, {axis})
        fib 0-5 {a}.reshape([-1])
        fib 0-5 {a}.reshape([])
        fib 1-5 {a}.reshape([0, -1])
        fib 1-5 {a}.transpose({order})
        fib 0-2 P.t({a})
        fib 0-4 P.stack([{a}, {same}], {axis})
        fi 0-5 P.stack([{s}, {s1}, {s2}])
        fib 1-5 P.concat([{a}, {same}], {axis})
        fi 0-5 P.concat([{a}.flatten(), {s}.reshape([1])])
        fib 1-5 P.split({a}, [1, -1], {axis})[{bit}]
        fib 1-5 P.chunk({a}, 2, {axis})[{bit}]
        fib 1-5 P.unbind({a}, {axis})[-{bit}]
        fib 1-5 P.unstack({a}, {axis})[-{bit}]
        fib 1-5 P.flip({a}, {axes})
        fi 1-5 P.roll({a}, {step}, {axis})
        fib 0-4 P.tile({a}, [{small}, {small1}])
        fib 0-4 P.expand_as({b}, {a})
        fib 0-4 P.broadcast_tensors([{a}, {b}])[1]
        fi 2-5 P.{triangle}({a}, {step})
        fi 1-2 P.diag({a}, {step})
        fi 2-5 P.diagonal({a})
        fi 1-1 P.meshgrid({a}, {a}[:2])[{bit}]
        fi 1-5 P.repeat_interleave({a}, 2, {axis})
        fi 1-5 P.diff({a}, axis={axis})
        fi 1-4 F.pad({a}, {pads}, value={k})""",
    "indexing": """
        fib 1-5 {a}[{index}]
        fib 1-5 {a}[{index}]
        fib 1-5 {a}[{index}]
        fib 1-5 {a}[{computed}]
        fib 1-5 {a}[{computed}]
        fib 1-5 {a}[{computed}]
        fib 1-5 {a}[{fancy}]
        fib 1-5 {a}[{fancy}]
        fi 1-5 {a}[{a} >= {a}.min()]
        fi 1-5 P.nonzero({a} >= {a}.max())
        fi 1-5 P.gather({a}, {at}, {up})
        fi 1-5 P.gather({a}, {ats}, {up})
        fi 1-5 P.index_select({a}, {ats}, {axis})
        fi 1-5 P.gather_nd({a}, P.zeros([{small}], 'int64'))
        f 1-5 P.take_along_axis({a}, P.argmax({a}, {axis}, True), {axis})
        f 1-5 P.put_along_axis({a}, P.argmin({a}, {axis}, True), {k}, {axis})
        fi 1-5 P.slice({a}, [{up}], [{at}], [{at} + {small}])
        i 0-3 F.one_hot(P.abs({a}) % 3, 3)
        fi 1-5 P.scatter({a}, P.zeros([1], {itype}), {same}[-1:], {flag})""",
    "assignment": """
        fib 1-5 {o} = {fresh};{o}[{index}] = {k}
        fib 1-5 {o} = {fresh};{o}[{computed}] = {k}
        fi 1-5 {o} = {fresh};{o}[{index}] = {s}
        fi 1-5 {o} = {fresh};{o}[{computed}] = {s}
        fib 1-5 {o} = {fresh};{o}[{index}] = {same}[{index}]
        fi 1-5 {o} = {fresh};{o}[{computed}] = {same}[{computed}] * 2
        fi 1-5 {o} = {fresh};{o}[{index}] += {k}
        fi 1-5 {o} = {fresh};{o}[{index}] = {o}[{index1}]
        fi 1-5 {o} = {fresh};{o}[{index}] = {b}
        fi 1-5 {o} = {fresh};{o}[{fancy}] = {k}
        fi 1-5 {o} = {fresh};{o}[{fancy}] = {s}
        fi 1-5 {o} = {fresh};{o}[{o} > {s}] = {k}
        fi 1-5 {o} = P.zeros_like({a});{o}[{index}] = {s};{o}[{index1}] = {k}
        fi 1-5 {o} = {fresh};{o}_ = {o} + 1;{o}[{index}] = {k};{o} = {o} * {o}_
        fi 0-5 {o} = P.zeros([3], {a}.dtype);{o}[{bit}] = {s};{o}[-1] += {s1}""",
    "branches": """
        fi 0-5 if {c}:;>{o} = {a} {op} {s};else:;>{o} = {same}
        fi 0-5 {o} = {a};if {c}:;>{o} = {o} {op} {k}
        fi 0-5 if {c} and {c1}:;>{o} = {a};elif not {c2}:;>{o} = -{a};else:;>{o} = P.ones_like({a})
        fi 1-5 {o} = {fresh};if {c}:;>{o}[{index}] = {k}
        fi 1-5 if {c}:;>{o} = {a}[{index}];else:;>{o} = {same}[{index}] * 2
        fi 1-5 if {c}:;>{o} = P.concat([{a}, {a}], {axis});else:;>{o} = {a}
        fi 0-5 if {c}:;>{o}, {o}_ = {a}, {same};else:;>{o}, {o}_ = {same}, {a};{o} = {o} * 2 - {o}_
        fi 0-5 {o} = {s};if {c}:;>if {c1}:;>>{o} = {a}.max();>else:;>>{o} = {o} + 1
        fi 0-5 if {c}:;>{o}_ = {small};else:;>{o}_ = 5;{o} = {a} * {o}_
        fi 0-5 {a} if {c} else {same} + 1
        fi 0-5 P.static.nn.cond({c}, lambda: {a} + {s}, lambda: {same})""",
    "loops": """
        fi 0-5 {o} = {a};for {o}i in range({n}):;>{o} = {o} {op} {s}
        fi 0-5 {o} = {a};for {o}i in range({n} - 1):;>{o} = {o} + {o}.max()
        fi 0-5 {o} = P.abs({a}) + 1;while {o}.max() < 20:;>{o} = {o} * 2
        fi 0-5 {o}, {o}_ = {a}, {same} + 1;for {o}i in range({n}):;>{o}, {o}_ = {o}_, {o} + {o}_
        fi 1-5 {o} = P.zeros_like({a}[0]);for {o}i in range(P.shape({a})[0]):;>{o} = {o} + {a}[{o}i]
        fi 1-5 {o} = {fresh};for {o}i in range(P.shape({a})[0]):;>{o}[{o}i] = {o}[{o}i - 1] + {s}
        fi 2-5 {o} = P.zeros_like({a});for {o}i in range(P.shape({a})[1]):;>{o}[:, {o}i] = {a}[:, : {o}i + 1].max(1)
        fi 0-5 {o} = {a};for {o}i in range({n} + 2):;>if {o}.sum() > {s}:;>>break;>{o} = {o} + 1
        fi 0-5 {o} = {a};for {o}i in range({n} + 1):;>if {o}i % 2 == 0:;>>continue;>{o} = {o} - {same}
        fi 0-5 {o} = {a};for {o}i in range({n}):;>for {o}j in range({o}i + 1):;>>{o} = {o} + {s}
        fi 0-5 {o} = {a};if {c}:;>for {o}i in range({n}):;>>{o} = {o} + 1
        fi 0-5 {o} = P.zeros_like({n});{o}_ = P.abs({a}) + 1;while {o} < 4 and {o}_.min() < 6:;>{o}_ = {o}_ * 2;>{o} += 1
        fi 1-5 {o} = {a};for {o}i in range({n}):;>{o} = P.concat([{o}, {o}[-1:] + 1])""",
    "arrays": """
        fi 0-4 {o}_ = [];for {o}i in range({n}):;>{o}_.append({a} + {o}i.astype({a}.dtype));{o} = P.stack({o}_, {axis})
        fi 1-4 {o}_ = [];for {o}i in range(P.shape({a})[0]):;>{o}_.append({a}[{o}i] * 2);{o} = P.stack({o}_)
        fi 1-4 {o}_ = [];for {o}i in range(P.shape({a})[0]):;>{o}_.append({a}[{o}i:]);{o} = P.concat({o}_)
        fi 0-4 {o}_ = [{a}];for {o}i in range({n}):;>{o}_.append({o}_[-1] + {s});{o} = {o}_[-{bit}]
        fi 0-4 {o}_ = [{a}];for {o}i in range({n}):;>{o}_.append({o}_[{o}i] * 2);{o} = P.stack({o}_).sum(0)
        fi 0-4 {o}_ = [{a}];for {o}i in range({n}):;>if {c}:;>>{o}_.append({same} + 1);{o} = P.stack({o}_)
        fi 0-4 {o}_ = [{a}];for {o}i in range({n}):;>{o}_.append({same} - 1);{o} = {o}_.pop() + {o}_[0]
        fi 0-4 {o}_ = [];for {o}i in range({n}):;>{o}_.append({a}.max());{o} = P.stack({o}_) * len({o}_)""",
    "layers": """
        f 1-5 self.{linear}({a})
        f 1-5 F.{activation}(self.{linear}({a}))
        f 1-5 self.{norm}({a} + {same})
        f 4-4 self.{conv}({a})
        f 4-4 self.{conv}({a}) {op} {s}
        i 0-3 self.{embedding}(P.abs({a}) % 5)
        f 1-5 P.matmul({a}, {same}, transpose_y=True)
        f 1-5 P.matmul({a}, {a}.flatten()[: {a}.shape[-1]])
        f 2-5 F.softmax(P.matmul({a} * 0.5, {same}, transpose_y=True)) @ {a}
        f 1-2 P.dot({a}, {same})
        f 2-5 P.einsum('...ij,...kj->...ik', {a}, {same})
        f 4-4 F.{pool}_pool2d({a}, 2, {small}, {bit}, ceil_mode={flag})
        f 4-4 F.adaptive_avg_pool2d({a}, {small})
        f 4-4 F.interpolate({a}, [{n} + 1, {n1} * 2], mode={resize})
        f 4-4 F.interpolate({a}, scale_factor=2, mode={resize})
        f 3-4 F.dropout({a}, 0.3, training=False, mode='downscale_in_infer')""",
}
WORDS = {
    "op": "+ - *", "div": "/ // %", "compare": "< <= > >= == !=", "minmax": "min max", "anyall": "any all",
    "logical": "and or xor", "fill": "ones zeros", "flag": "True False", "bit": "0 1", "small": "1 2 3",
    "step": "-2 -1 1 2", "reduce": "sum max min mean prod amax", "statistic": "mean std var logsumexp median",
    "unary": "exp tanh sin cos floor ceil round sign square erf trunc atan", "positive": "log sqrt rsqrt reciprocal log1p",
    "activation": "relu sigmoid gelu silu hardswish leaky_relu softplus relu6 elu hardsigmoid", "triangle": "tril triu",
    "loss": "mse l1 smooth_l1", "pool": "max avg", "resize": "'nearest' 'bilinear'", "itype": "'int32' 'int64'",
}  # fmt: skip
