//! The files that a whole migrated model consists of, wherever it is written.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use super::{configuration::Renames, dictionary, input::Bundle, member::Migrated};
use crate::{
    disk::{Access, layout},
    error::Error,
    model::Migration,
    naming,
};

#[derive(Default)]
pub(super) struct Plan<'a> {
    /// By their paths in the output.
    pub files: BTreeMap<PathBuf, Planned<'a>>,
    /// Each link to a folder, with what it says.
    pub links: BTreeMap<PathBuf, PathBuf>,
    pub notes: Vec<String>,
}

pub(super) struct Planned<'a> {
    /// What the user calls its source.
    from: PathBuf,
    pub access: Access,
    pub contents: Contents<'a>,
}

pub(super) enum Contents<'a> {
    Program(&'a Migration),
    Edited(Vec<u8>),
    CopyOf(PathBuf),
}

impl Planned<'_> {
    /// Its size, and its bytes.
    pub fn open(&self) -> io::Result<(u64, Box<dyn Read + '_>)> {
        let bytes = match &self.contents {
            Contents::Program(migration) => migration.output().unwrap_or_default(),
            Contents::Edited(bytes) => bytes,
            Contents::CopyOf(path) => return Ok((fs::metadata(path)?.len(), Box::new(File::open(path)?))),
        };
        Ok((bytes.len() as u64, Box::new(bytes)))
    }

    pub fn write_to(&self, file: &mut File) -> io::Result<()> {
        match &self.contents {
            Contents::Program(migration) => migration.write_to(file),
            // From file to file, the kernel copies.
            Contents::CopyOf(path) => io::copy(&mut File::open(path)?, file).map(drop),
            Contents::Edited(bytes) => io::Write::write_all(file, bytes),
        }
    }

    pub fn is_already_in(&self, path: &Path) -> bool {
        let compare = || are_equal(self.open()?, (fs::metadata(path)?.len(), File::open(path)?));
        path.is_file() && compare().unwrap_or(false)
    }
}

fn are_equal((size, mut a): (u64, impl Read), (other_size, mut b): (u64, impl Read)) -> io::Result<bool> {
    const CHUNK: u64 = 1 << 16;
    let [mut chunk_a, mut chunk_b] = [const { Vec::new() }; 2];
    for start in (0..size).step_by(CHUNK as usize).take_while(|_| size == other_size) {
        let len = (size - start).min(CHUNK) as usize;
        [&mut chunk_a, &mut chunk_b].into_iter().for_each(|chunk| chunk.resize(len, 0));
        a.read_exact(&mut chunk_a).and_then(|()| b.read_exact(&mut chunk_b))?;
        if chunk_a != chunk_b {
            return Ok(false);
        }
    }
    Ok(size == other_size)
}

type Outputs<'a> = HashMap<&'a Path, &'a Migrated<'a>>;

impl<'a> Plan<'a> {
    pub fn of(bundle: &'a Bundle, programs: &[&'a Migrated<'a>]) -> Result<Self, Error> {
        let mut plan = Self::default();
        plan.add_bundle(bundle, Path::new(""), &programs.iter().map(|it| (it.member.file, *it)).collect())?;
        // A link to a folder from which nothing is taken would dangle.
        let folders: HashSet<_> = plan.files.keys().flat_map(|name| name.ancestors().skip(1)).collect();
        plan.links.retain(|link, target| folders.contains(&**target) && !folders.contains(&**link));
        plan.links.iter_mut().for_each(|(link, target)| *target = naming::link_text(link, target));
        match plan.files.iter().find(|(name, _)| folders.contains(&***name)) {
            Some((name, file)) => Err(Error::Layout(format!(
                "{} and the folder of an archive would both become {}; rename one of them",
                file.from.display(),
                name.display()
            ))),
            None => Ok(plan),
        }
    }

    fn add_bundle(&mut self, bundle: &'a Bundle, folder: &Path, outputs: &Outputs<'a>) -> Result<(), Error> {
        let source = &bundle.source;
        let root = if bundle.tree.is_some() { source.path() } else { naming::folder_of(source.path()) };
        let in_output =
            |path: &Path| folder.join(naming::inside(path.strip_prefix(root).unwrap_or(path)).unwrap_or_default());
        let programs: Vec<_> = bundle.members().filter_map(|member| outputs.get(member.file).copied()).collect();

        let mut renames = Renames::new(root);
        for program in &programs {
            let file = program.member.file;
            let name = program.form().fitting_name(file);
            // Paddle looks for weights under a suffix in lower case.
            if let Some(weights) = layout::weights_for(file).filter(|_| name != file) {
                renames.add(&weights, &naming::weights_names(&name).swap_remove(0));
            }
            renames.add(file, &name);
        }

        for file in self.files_of(bundle, &programs) {
            let from = source.shown(&file);
            let unreadable = |cause| Error::Layout(format!("cannot read {}: {cause}", from.display()));
            let contents = match outputs.get(&*file) {
                Some(program) => Contents::Program(&program.migration),
                None => match renames.follow(&file).map_err(unreadable)? {
                    Some(text) => {
                        self.notes.push(format!("the copy of {} names the migrated program", from.display()));
                        Contents::Edited(text)
                    }
                    None => Contents::CopyOf(file.clone()),
                },
            };
            let name = renames.of(&file).map_or(Cow::from(&file), |name| file.with_file_name(name).into());
            let access = source.access(&file).map_err(unreadable)?;
            self.add(in_output(&name), Planned { from, access, contents })?;
        }

        for program in programs.iter().filter(|it| !it.migration.report().target.reads_json()) {
            for file in layout::companions(program.member.file) {
                self.add_dictionary(bundle, &file, in_output(&file.with_file_name(dictionary::FILE_NAME)))?;
            }
        }
        let aliases = bundle.tree.iter().flat_map(|tree| &tree.aliases);
        self.links.extend(aliases.map(|(link, target)| (in_output(link), in_output(target))));
        for (archive, inner) in bundle.inner() {
            let (name, shown) = (in_output(&naming::unpacked_name(archive)), source.shown(archive));
            self.notes.push(format!("{} becomes the folder {}", shown.display(), name.display()));
            self.add_bundle(inner.as_ref().map_err(|_| Error::Blocked)?, &name, outputs)?;
        }
        Ok(())
    }

    /// Writes out the character list that `configuration` may hold.
    fn add_dictionary(&mut self, bundle: &Bundle, configuration: &Path, name: PathBuf) -> Result<(), Error> {
        let from = bundle.source.shown(configuration);
        let unreadable = |cause| Error::Layout(format!("cannot read the characters in {}: {cause}", from.display()));
        let Some(list) = dictionary::of(configuration).map_err(unreadable)? else { return Ok(()) };
        let (access, shown) = (bundle.source.access(configuration).map_err(unreadable)?, name.display());
        let count = list.iter().filter(|byte| **byte == b'\n').count();
        let characters = format!("the {count} characters of {}", from.display());
        let Some(own) = self.files.get(&name) else {
            self.notes.push(format!(
                "{shown} lists {characters}; pass it to PaddleOCR 2 as `rec_char_dict_path`, and to Lite's demos or \
                 FastDeploy as the label file"
            ));
            self.files.insert(name, Planned { from, access, contents: Contents::Edited(list) });
            return Ok(());
        };
        let mut text = Vec::new();
        own.open().and_then(|(_, mut file)| file.read_to_end(&mut text)).map_err(unreadable)?;
        if !dictionary::are_same(&text, &list) {
            self.notes.push(format!("{shown} stays as it is, and does not list {characters}"));
        }
        Ok(())
    }

    /// What goes into the output. A link that leaves the input is followed only to a part of a model.
    fn files_of(&mut self, bundle: &Bundle, programs: &[&Migrated]) -> BTreeSet<PathBuf> {
        let parts = |program: &&Migrated| {
            let file = program.member.file;
            [vec![file.to_owned()], program.weights.files.clone(), layout::companions(file)].concat()
        };
        let mut files: BTreeSet<_> = programs.iter().flat_map(parts).collect();
        let Some(tree) = &bundle.tree else { return files };
        let unpacked: HashSet<_> = bundle.inner().iter().map(|(archive, _)| archive).collect();
        let mut left_out: BTreeSet<_> = bundle.source.left_out().chain(tree.upward_links.iter().cloned()).collect();
        // A disk that ignores case has a part under the name that Paddle wants, whatever name the tree lists.
        let listed: HashSet<_> = tree.files.iter().map(|file| &file.path).collect();
        let folded = |path: &PathBuf| path.as_os_str().to_ascii_lowercase();
        let respelled: HashSet<_> = files.iter().filter(|part| !listed.contains(part)).map(folded).collect();
        for file in
            tree.files.iter().filter(|it| !unpacked.contains(&it.path) && !respelled.contains(&folded(&it.path)))
        {
            match &file.exit {
                None => drop(files.insert(file.path.clone())),
                Some(link) if !files.contains(&file.path) => drop(left_out.insert(link.to_path_buf())),
                Some(_) => {}
            }
        }
        self.notes.extend(left_out.iter().map(|link| {
            let is_partly_taken = files.range(link.clone()..).next().is_some_and(|file| file.starts_with(link));
            let what = if is_partly_taken { "all but the models in " } else { "" };
            format!("left out {what}{}, a link that leaves the input", bundle.source.shown(link).display())
        }));
        files
    }

    /// An archive often lies beside what was unpacked from it, so two sources may agree on a file.
    fn add(&mut self, name: PathBuf, file: Planned<'a>) -> Result<(), Error> {
        let Some(first) = self.files.get(&name) else {
            self.files.insert(name, file);
            return Ok(());
        };
        let is_twin = first.from.parent() == file.from.parent();
        if !is_twin && first.open().and_then(|first| are_equal(first, file.open()?)).unwrap_or(false) {
            return Ok(());
        }
        let (first, second, name) = (first.from.display(), file.from.display(), name.display());
        Err(Error::Layout(format!("{first} and {second} would both become {name}; name one of them")))
    }
}
