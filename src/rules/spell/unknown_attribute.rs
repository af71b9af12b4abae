//! Attributes that one side has and the other does not.

use crate::{
    engine::{On, Pattern, Route, Site, Step, UNTOUCHED, blocked, repaired},
    program::{Attr, Op, Value, constant},
    report::Rule,
    rules::hints::is_hint,
    rules::schemas::{attributes_of, listed},
};

pub static UNKNOWN: Rule = Rule {
    id: "unknown-attribute",
    summary: "The target would ignore an attribute that changes what an op computes",
    explanation: "Paddle ignores an attribute that it does not know, with no error, so a new option silently has no \
        effect on an old release. Such an attribute is harmless only when it has its default value, or when it is \
        known to be bookkeeping or a hint, such as `use_mkldnn`.",
    advice: "export the model with this option at its default, or pass `--allow unknown-attribute` if it has no effect",
    allowable: true,
};

pub static DEFAULT: Rule = Rule {
    id: "changed-default",
    summary: "An op leaves out an attribute whose default is another on the target",
    explanation: "An attribute that an op leaves out takes the default of the release that runs it. Where the target's \
        default differs from the producer's, or the target has none, progmig writes the producer's into the op.",
    advice: "migrate the model",
    allowable: false,
};

pub(super) const ROWS: &[Pattern] = &[
    Pattern::check(&UNKNOWN, On::Every, &[], unknown).by_form(),
    Pattern::check(&DEFAULT, On::Where(|route, kind| changed_defaults(route, kind).next().is_some()), &[], restore)
        .by_form(),
];

fn restore(site: &mut Site, op: &Op) -> Step {
    let mut omitted = changed_defaults(site.route(), op.kind()).filter(|(name, _)| op.attr(name).is_none()).peekable();
    let Some((first, _)) = omitted.peek().copied() else { return UNTOUCHED };
    site.emit(omitted.fold(op.clone(), |op, (name, default)| op.with_attr(name, default.clone())));
    repaired(format!("`{}` relies on a default of `{first}` that Paddle {} does not share", op.kind(), site.release()))
}

/// The attributes that the target reads and gives another default, each with the producer's.
fn changed_defaults(route: Route, kind: &str) -> impl Iterator<Item = (&'static str, &'static Value)> {
    let both = route.producer.newest.table().schema(kind).zip(route.target.release().table().schema(kind));
    both.into_iter().flat_map(move |(theirs, ours)| {
        ours.attrs.iter().filter_map(move |attr| {
            let default = theirs.attr(attr.name)?.default.as_ref()?;
            let is_shared = attr.default.as_ref().is_some_and(|own| own.means(default));
            (!is_shared && !is_hint("", attr.name.as_bytes())).then_some((attr.name, default))
        })
    })
}

fn unknown(site: &mut Site, op: &Op) -> Step {
    let (kind, release) = (op.kind(), site.release());
    let Some(schema) = attributes_of(release, kind) else { return UNTOUCHED };
    let ignored = op.attrs().filter(|attr| !is_hint(kind, attr.name) && schema.attr(attr.name).is_none());
    let ignored = ignored.filter(|attr| !is_harmless(site, op, *attr));
    let options: Vec<_> = ignored.map(|attr| format!("`{}` = {}", attr.label(), attr.value())).collect();
    if options.is_empty() {
        return UNTOUCHED;
    }
    blocked(format!("the `{kind}` of Paddle {release} would ignore {}", listed(&options)))
}

fn is_harmless(site: &Site, op: &Op, attr: Attr) -> bool {
    let kind = op.kind();
    // The rules for constants answer for these.
    if constant::OPS.contains(&kind) && attr.name.ends_with(b"values") {
        return true;
    }
    // Before these attributes, the range followed from the number of bits.
    if let (b"qmin" | b"qmax", Some(bits @ 1..32)) = (attr.name, op.int("bit_length").or(Some(8))) {
        let half = 1 << (bits - 1);
        return op.int(&attr.label()) == Some(if attr.name == b"qmin" { -half } else { half - 1 });
    }
    // Paddle 2.4 to 2.6 list this as an extra attribute, and their kernels read it.
    if attr.name == b"round_type" && site.schema(kind).is_some_and(|schema| schema.extra(attr.name).is_some()) {
        return true;
    }
    let value = attr.value();
    // The producer has the first word, and then the releases nearest to it.
    let verdict = site.producer.newest.by_distance().find_map(|release| {
        let schema = attributes_of(release, kind).filter(|_| !site.is_home() || release > site.release())?;
        let Some(declared) = schema.attr(attr.name) else {
            // The table does not tell the type of an extra attribute, so its default is in the widest.
            let default = schema.extra(attr.name).filter(|_| !site.is_home())?;
            return Some(default.clone().rounded_to(attr.attr_type()).is_some_and(|default| default.means(&value)));
        };
        Some(declared.default.as_ref().is_some_and(|default| default.means(&value)))
    });
    // What no release knows, the release that wrote it has ignored as well.
    verdict.unwrap_or(site.is_home())
}
