//! A program that has been read, and what can be done with it.

use std::{
    io::{self, Read, Write},
    sync::{Arc, OnceLock},
};

use bytes::Bytes;

use crate::{
    edit::{self, Stored},
    edits::Edits,
    error::Error,
    finding::{Finding, Report, Verdict},
    lifting,
    migrate::{self, Options},
    operations::{self, Operation},
    pir::{self, Document, ReadError},
    program::{Encoding, MAX_BYTES, Program},
    rules, sniff,
    summary::{Format, Summary},
    target::{Producer, Target},
};

/// The program of a Paddle model. Its weights are not part of it: no migration changes them.
#[derive(Clone)]
pub struct Model {
    pub(crate) bytes: Bytes,
    pub(crate) body: Body,
    producer: Producer,
    /// What was found around the program, which holds for every target.
    standing_findings: Vec<Finding>,
    stored: Stored,
    /// Whether `bytes` are other than those that were read.
    is_edited: bool,
    /// Whether an edit has fixed the sizes of an input.
    is_fixed: bool,
}

#[derive(Clone)]
pub(crate) enum Body {
    ProgramDesc(Program),
    Json(Arc<Document>),
}

/// From this size, filling memory page by page takes longer than reading.
pub(crate) const LARGE: u64 = 16 << 20;

/// Stops just past the largest program. `size` is how many bytes to expect, or 0.
fn read_whole(mut reader: impl Read, size: u64) -> io::Result<Bytes> {
    if size <= LARGE {
        let mut bytes = Vec::with_capacity(size as usize);
        return reader.take(MAX_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes.into());
    }
    let mut memory = memmap2::MmapMut::map_anon(size as usize)?;
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::HugePage);
    reader.read_exact(&mut memory)?;
    match reader.read(&mut [0])? {
        0 => Ok(Bytes::from_owner(memory)),
        _ => Err(io::Error::other("the file grew while it was being read")),
    }
}

impl Model {
    /// Reads a program from a stream, such as standard input.
    pub fn from_reader(reader: impl Read) -> Result<Self, Error> {
        Self::read_sized(reader, 0)
    }

    /// `size` is how many bytes to expect, if that is known.
    pub(crate) fn read_sized(mut reader: impl Read, size: u64) -> Result<Self, Error> {
        if size > MAX_BYTES {
            return Err(Error::TooLarge);
        }
        // A file of another kind is refused by its start, before it takes any more memory.
        let mut head = Vec::with_capacity(sniff::HEAD);
        reader.by_ref().take(sniff::HEAD as u64).read_to_end(&mut head).map_err(Error::Read)?;
        match sniff::signature(&head).filter(|_| !sniff::starts_as_program(&head)) {
            Some(what) => Err(Error::NotAProgram(what.to_owned())),
            None => Self::decode(read_whole(head[..].chain(reader), size).map_err(Error::Read)?),
        }
    }

    /// Takes the contents of a program file.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self, Error> {
        Self::decode(bytes.into().into())
    }

    pub(crate) fn decode(bytes: Bytes) -> Result<Self, Error> {
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Error::TooLarge);
        }
        if pir::looks_like_json(&bytes) {
            let document = pir::read(&bytes).map_err(|error| match error {
                ReadError::NotAProgram => Error::NotAProgram(sniff::OTHER_JSON.to_owned()),
                ReadError::Damaged(cause) => Error::Damaged(cause),
            })?;
            return Ok(Self::new(pir::producer(&document, &bytes), bytes, Body::Json(document.into())));
        }
        let program = Program::decode(&bytes).map_err(|cause| match sniff::identify(&bytes) {
            Some(what) => Error::NotAProgram(what.to_owned()),
            // Every release writes a block first.
            None if bytes.starts_with(b"\n") => Error::Damaged(cause),
            None => Error::NotAProgram(cause),
        })?;
        Ok(Self::new(Producer::of(&program), bytes, Body::ProgramDesc(program)))
    }

    fn new(producer: Producer, bytes: Bytes, body: Body) -> Self {
        let (standing_findings, stored, is_edited, is_fixed) = Default::default();
        Self { bytes, body, producer, standing_findings, stored, is_edited, is_fixed }
    }

    pub(crate) fn with_findings(mut self, findings: impl IntoIterator<Item = Finding>) -> Self {
        self.standing_findings.extend(findings);
        self
    }

    pub(crate) fn with_stored(self, stored: Stored) -> Self {
        Self { stored, ..self }
    }

    pub(crate) fn is_json(&self) -> bool {
        matches!(self.body, Body::Json(_))
    }

    /// How the program is stored.
    pub fn format(&self) -> Format {
        match &self.body {
            Body::ProgramDesc(_) => Format::ProgramDesc,
            Body::Json(document) => Format::Json { version: document.version },
        }
    }

    /// What the model is: its format, producer, inputs, outputs and ops.
    pub fn summary(&self) -> Summary {
        match &self.body {
            Body::ProgramDesc(program) => Summary::of(program, self.format(), self.producer),
            Body::Json(document) => Summary::of_json(document, self.format(), self.producer),
        }
    }

    /// Each op with its tensors, in the order in which they run.
    pub fn operations(&self) -> Vec<Operation> {
        match &self.body {
            Body::ProgramDesc(program) => operations::of_desc(program, self.producer),
            Body::Json(document) => operations::of_json(document, self.producer),
        }
    }

    /// The program file.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The model with other shapes, ends or names, in its own format and for the release that exported it.
    ///
    /// Findings on it still point into the file that was read. [`Options::edits`] does the same within a migration.
    pub fn edit(self, edits: &Edits) -> Result<Self, Error> {
        self.edit_as(self.producer, edits)
    }

    fn edit_as(&self, producer: Producer, edits: &Edits) -> Result<Self, Error> {
        if edits.is_empty() {
            return Ok(self.clone());
        }
        let (bytes, body, findings) = match &self.body {
            Body::ProgramDesc(program) => {
                let mut program = program.clone();
                if !edits.shapes.is_empty() {
                    self.stored.declare_sizes(&mut program);
                }
                let findings = edit::edit_desc(&mut program, edits, producer).map_err(Error::Edit)?;
                (Encoding::of(program.clone()).to_vec(), Body::ProgramDesc(program), findings)
            }
            Body::Json(document) => {
                let edited = edit::edit_json(document, &self.bytes, edits, producer);
                edited
                    .map(|(text, document, findings)| (text, Body::Json(document.into()), findings))
                    .map_err(Error::Edit)?
            }
        };
        let model = Self { is_fixed: self.is_fixed || !edits.shapes.is_empty(), ..self.clone() };
        Ok(match bytes == self.bytes {
            true => model,
            false => Self { bytes: bytes.into(), body, is_edited: true, ..model }.with_findings(findings),
        })
    }

    /// Would the model work on `target`, as it is or migrated?
    pub fn check(&self, target: Target, options: &Options) -> Result<Report, Error> {
        self.clone().migrate(target, options).map(|migration| migration.report)
    }

    /// Rewrites the model for `target`. A refusal is no error: it is a migration with findings and no output.
    pub fn migrate(self, target: Target, options: &Options) -> Result<Migration, Error> {
        if self.is_edited || !options.edits.is_empty() {
            let migration = self.edit_as(self.producer_under(options), &options.edits)?.attempt(target, options)?;
            return migration.with_advice(|| Ok(self), options);
        }
        // Decoding again costs a refusal some time, and spares every other run a copy of the program.
        let (bytes, findings, stored) = (self.bytes.clone(), self.standing_findings.clone(), self.stored.clone());
        let reread = || Ok(Self::decode(bytes)?.with_findings(findings).with_stored(stored));
        self.attempt(target, options)?.with_advice(reread, options)
    }

    /// Tries other targets and further edits on a model that `report` refuses.
    fn advise(&self, report: &mut Report, options: &Options) -> Result<(), Error> {
        let (producer, target, given) = (report.producer, report.target, &options.edits);
        let is_taken = |model: Self, target| model.attempt(target, options).is_ok_and(|it| it.output.is_some());
        let edited = self.edit_as(producer, given)?;
        report.nearest_target = target.neighbours().find(|other| is_taken(edited.clone(), *other));
        let undone = given.renames.iter().fold(Edits::default(), |edits, (old, new)| edits.rename(new, old));
        let unnamed = edited.edit_as(producer, &undone).unwrap_or(edited);
        let lifts = |edits: &Edits| self.edit_as(producer, edits).is_ok_and(|model| is_taken(model, target));
        report.lifted_by = lifting::edits(report, given, &unnamed.summary().inputs, || unnamed.operations(), lifts);
        Ok(())
    }

    fn producer_under(&self, options: &Options) -> Producer {
        let is_told = match &self.body {
            Body::ProgramDesc(program) => self.producer.is_stamped_on(program),
            Body::Json(document) => !options.producer.is_some_and(|named| document.may_be_from(named)),
        };
        options.producer.filter(|_| !is_told).unwrap_or(self.producer)
    }

    fn attempt(self, target: Target, options: &Options) -> Result<Migration, Error> {
        let producer = self.producer_under(options);
        let route = options.route(producer, target);
        let is_json = (self.is_json() || options.wants_json) && target.reads_json();
        if options.wants_json && !is_json {
            return Err(Error::NoJson(target));
        }
        let (mut findings, program, text) = match self.body {
            Body::ProgramDesc(mut program) => {
                rules::meaning::declare_as_stored(&mut program, &self.stored.int8_weights, target);
                if is_json {
                    self.stored.declare_sizes(&mut program);
                    let (text, mut findings) = migrate::translate(program, route);
                    findings.extend(self.stored.has_file_per_weight.then(pir::untranslatable));
                    (findings, None, text)
                } else {
                    let (program, mut findings) = migrate::rewrite(program, route, self.is_fixed);
                    findings.extend(target.reads_json().then(|| pir::for_old_loaders(target)));
                    (findings, Some(program), None)
                }
            }
            Body::Json(document) if target.reads_json() => {
                let (text, findings) = match target.tool() {
                    Some(_) => migrate::remap(&document, &self.bytes, route, self.is_fixed),
                    None => {
                        let (text, mut findings) = pir::retarget(&document, &self.bytes, route);
                        (text.and_then(|text| pir::settled(text, route, &mut findings)), findings)
                    }
                };
                (findings, None, text)
            }
            Body::Json(document) => {
                let (program, findings) = migrate::convert(&document, route, self.is_fixed);
                (findings, Some(program), None)
            }
        };
        let is_repaired = findings.iter().any(migrate::is_repair);
        findings.extend(self.standing_findings);
        let overruled = options.producer.filter(|named| *named != producer);
        findings.extend(overruled.map(|named| rules::overruled(named, producer)));
        let report = options.report(findings, producer, target);
        let output = match (report.verdict(), program, text) {
            (Verdict::Blocked, ..) => None,
            (_, Some(program), _) if is_repaired => Some(Output::Program(program, OnceLock::new())),
            (.., Some(text)) => Some(Output::Changed(text.into())),
            _ if self.is_edited => Some(Output::Changed(self.bytes)),
            _ => Some(Output::Input(self.bytes)),
        };
        match output {
            Some(output) if output.size() as u64 > MAX_BYTES => Err(Error::TooLarge),
            output => Ok(Migration { report, output, is_json }),
        }
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Model").field("producer", &self.producer).finish_non_exhaustive()
    }
}

/// The result of [`Model::migrate`].
#[derive(Clone)]
pub struct Migration {
    report: Report,
    output: Option<Output>,
    pub(crate) is_json: bool,
}

#[derive(Clone)]
enum Output {
    Input(Bytes),
    Changed(Bytes),
    /// Encoded only when it is asked for. A check never does, and a write goes straight to the file.
    Program(Encoding, OnceLock<Vec<u8>>),
}

impl Output {
    fn size(&self) -> usize {
        match self {
            Self::Input(bytes) | Self::Changed(bytes) => bytes.len(),
            Self::Program(program, _) => program.size(),
        }
    }

    fn write_to(&self, file: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Input(bytes) | Self::Changed(bytes) => file.write_all(bytes),
            Self::Program(program, _) => program.write_to(file),
        }
    }
}

impl std::fmt::Debug for Migration {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Migration").field("report", &self.report).finish_non_exhaustive()
    }
}

impl Migration {
    fn with_advice(mut self, model: impl FnOnce() -> Result<Model, Error>, options: &Options) -> Result<Self, Error> {
        if self.report.verdict() == Verdict::Blocked {
            model()?.advise(&mut self.report, options)?;
        }
        Ok(self)
    }

    /// What was repaired, and what stands in the way.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The report, without the output.
    pub fn into_report(self) -> Report {
        self.report
    }

    /// The program file for the target, or `None` when the model is blocked. With nothing to do, it is the input.
    pub fn output(&self) -> Option<&[u8]> {
        self.output.as_ref().map(|output| match output {
            Output::Input(bytes) | Output::Changed(bytes) => &bytes[..],
            Output::Program(program, encoded) => encoded.get_or_init(|| program.to_vec()),
        })
    }

    /// Adds what running the output has shown. With an obstacle, there is no output any more.
    pub(crate) fn add_evidence(&mut self, evidence: serde_json::Value, obstacle: Option<Finding>) {
        self.output = self.output.take().filter(|_| obstacle.is_none());
        self.report.findings.splice(..0, obstacle);
        self.report.verification = Some(evidence);
    }

    pub(crate) fn changes_nothing(&self) -> bool {
        matches!(self.output, Some(Output::Input(_)))
    }

    pub(crate) fn write_to(&self, file: &mut dyn Write) -> io::Result<()> {
        self.output.as_ref().map_or(Ok(()), |output| output.write_to(file))
    }
}
