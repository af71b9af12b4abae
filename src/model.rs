//! A program that has been read, and what can be done with it.

use std::{fs::File, io::Read, path::Path};

use bytes::Bytes;

use crate::{
    Error, bundle,
    finding::{Report, Verdict},
    migrate::{self, Options},
    program::{MAX_BYTES, Program},
    sniff,
    summary::{Format, Summary},
    target::{Producer, Target},
};

/// The program of a Paddle model. Its weights are not part of it: no migration changes them.
#[derive(Clone)]
pub struct Model {
    bytes: Bytes,
    program: Program,
    producer: Producer,
}

impl Model {
    /// Reads a program file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let file = File::open(path).map_err(Error::Read)?;
        match file.metadata().map_err(Error::Read)?.len() {
            size if size > MAX_BYTES => Err(Error::TooLarge),
            size => Self::read_sized(file, size as usize),
        }
    }

    /// Reads a program from a stream, such as standard input.
    pub fn from_reader(reader: impl Read) -> Result<Self, Error> {
        Self::read_sized(reader, 0)
    }

    fn read_sized(reader: impl Read, size: usize) -> Result<Self, Error> {
        let mut bytes = Vec::with_capacity(size);
        reader.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(Error::Read)?;
        Self::from_bytes(bytes)
    }

    /// Takes the contents of a program file.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self, Error> {
        Self::decode(bytes.into().into())
    }

    fn decode(bytes: Bytes) -> Result<Self, Error> {
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Error::TooLarge);
        }
        let program = Program::decode(&bytes).map_err(|cause| match sniff::identify(&bytes) {
            Some(what) => Error::NotAProgram(what.to_owned()),
            // Every release writes a block first.
            None if bytes.starts_with(b"\n") => Error::Damaged(cause),
            None => Error::NotAProgram(cause),
        })?;
        Ok(Self { producer: Producer::of(&program), bytes, program })
    }

    /// What the model is: its format, producer, inputs, outputs and ops.
    pub fn summary(&self) -> Summary {
        Summary::of(&self.program, Format::ProgramDesc, self.producer)
    }

    /// Would the model work on `target`, as it is or migrated?
    pub fn check(&self, target: Target, options: &Options) -> Result<Report, Error> {
        self.clone().migrate(target, options).map(|migration| migration.report)
    }

    /// Rewrites the model for `target`. A refusal is no error: it is a migration with findings and no output.
    pub fn migrate(self, target: Target, options: &Options) -> Result<Migration, Error> {
        let bytes = self.bytes.clone();
        let mut migration = self.attempt(target, options)?;
        if migration.report.verdict() == Verdict::Blocked {
            // Decoding again costs a refusal some time, and spares every other run a copy of the program.
            let model = Self::decode(bytes)?;
            let takes_it = |other: &Target| model.clone().attempt(*other, options).is_ok_and(|it| it.output.is_some());
            migration.report.nearest_target = target.neighbours().find(takes_it);
        }
        Ok(migration)
    }

    fn attempt(mut self, target: Target, options: &Options) -> Result<Migration, Error> {
        let producer = options.producer.unwrap_or(self.producer);
        let findings = migrate::rewrite(&mut self.program, producer, target);
        let report = options.report(findings, producer, target);
        let output = match report.verdict() {
            Verdict::Blocked => None,
            _ if report.findings.iter().any(migrate::is_repair) => Some(self.program.encode().into()),
            _ => Some(self.bytes),
        };
        match output {
            Some(bytes) if bytes.len() as u64 > MAX_BYTES => Err(Error::TooLarge),
            output => Ok(Migration { report, output }),
        }
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Model").field("producer", &self.producer).finish_non_exhaustive()
    }
}

/// The result of [`Model::migrate`].
#[derive(Clone, Debug)]
pub struct Migration {
    report: Report,
    output: Option<Bytes>,
}

impl Migration {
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
        self.output.as_deref()
    }

    /// Saves the output. A failure, or a kill on the way, leaves any file at `path` as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let (path, output) = (path.as_ref(), self.output().ok_or(Error::Blocked)?);
        bundle::write_file(path, output).map_err(|cause| Error::Write { path: path.to_owned(), cause })
    }
}
