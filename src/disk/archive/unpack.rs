//! Unpacks an archive into a private folder. Nothing there leads out of it.

use std::{
    collections::BTreeMap,
    env,
    fs::{self, File},
    io::{self, Read},
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use super::{
    budget::Budget,
    entry::{Body, Entry, damaged},
    kind::Kind,
};
use crate::{
    disk::{
        access::Access,
        failure::invalid,
        links::{MAX_HOPS, link_folder},
        scratch::{self, Scratch},
    },
    naming,
};

const MAX_NAME: usize = 4096;

pub(crate) struct Unpacked {
    pub folder: Scratch,
    /// The links that lead outside the archive, or nowhere.
    pub left_out: Vec<PathBuf>,
}

pub(crate) fn unpack(path: &Path, kind: Kind, budget: &Budget) -> io::Result<Unpacked> {
    let folder = Scratch::private_folder().map_err(|error| {
        invalid(format!("cannot unpack it into {} (TMPDIR): {}", env::temp_dir().display(), error.kind()))
    })?;
    let mut unpacker = Unpacker { root: folder.path(), budget, links: BTreeMap::new() };
    kind.visit(path, budget, &mut |entry| unpacker.add(entry).map(ControlFlow::Continue))?;
    let left_out = unpacker.make_links()?;
    Ok(Unpacked { folder, left_out })
}

struct Unpacker<'a> {
    root: &'a Path,
    budget: &'a Budget,
    /// Each link's name, and the member that it leads to, unless it leaves the archive.
    links: BTreeMap<PathBuf, Option<PathBuf>>,
}

fn refusal(member: &Path, why: &str) -> io::Error {
    invalid(format!("the archive's member {} {why}", member.display()))
}

fn unwritable(name: &Path, error: &io::Error) -> io::Error {
    invalid(format!("cannot unpack {} into {}: {error}", name.display(), env::temp_dir().display()))
}

impl Unpacker<'_> {
    fn add(&mut self, Entry { name: given, mode, body }: Entry) -> io::Result<()> {
        self.budget.count_member()?;
        if given.as_os_str().len() > MAX_NAME {
            return Err(invalid(format!("a member's name has more than {MAX_NAME} bytes, which is the limit")));
        }
        let name = naming::inside(&given).ok_or_else(|| refusal(&given, "lies outside the archive"))?;
        match body {
            // The root must stay private.
            Body::Folder if name.as_os_str().is_empty() => {}
            Body::Folder => {
                self.make_folder_for(&name)?;
                let (path, access) = (self.root.join(&name), Access::with_mode(mode.unwrap_or(0o755)));
                let made = scratch::uninterrupted(|| fs::create_dir_all(&path));
                made.and_then(|()| access.set_on_folder(&path)).map_err(|error| unwritable(&name, &error))?;
            }
            Body::File { size, data } => {
                self.links.remove(&name);
                let mut file = self.create(&name, Access::with_mode(mode.unwrap_or(0o666) | 0o600))?;
                // Asking for a byte too many reaches the end, where a checksum is checked.
                let copied =
                    io::copy(&mut data.take(size + 1), &mut file).map_err(|error| match error.raw_os_error() {
                        Some(_) => unwritable(&name, &error),
                        None => damaged(error),
                    })?;
                if copied != size {
                    return Err(damaged(format!("{} has {copied} of its {size} bytes", name.display())));
                }
            }
            Body::Link(target) => {
                // With all folders made before any link, nothing is ever made through one.
                self.make_folder_for(&name)?;
                self.links.insert(name, naming::inside(&target));
            }
            Body::Unusable(why) => return Err(refusal(&given, why)),
        }
        Ok(())
    }

    fn make_folder_for(&self, name: &Path) -> io::Result<()> {
        let folder = self.root.join(naming::folder_of(name));
        // One name can imply many folders.
        folder.ancestors().take_while(|it| !it.exists()).try_for_each(|_| self.budget.count_member())?;
        scratch::uninterrupted(|| fs::create_dir_all(&folder)).map_err(|error| unwritable(name, &error))
    }

    /// A later member replaces an earlier one of its name, as with `tar`.
    fn create(&self, name: &Path, access: Access) -> io::Result<File> {
        self.make_folder_for(name)?;
        let path = self.root.join(name);
        fs::remove_file(&path).ok();
        scratch::uninterrupted(|| access.create(&path)).map_err(|error| unwritable(name, &error))
    }

    /// The member at the end of a chain of links.
    fn target<'n>(&'n self, name: &'n Path) -> Option<&'n Path> {
        let next = |name: &&Path| self.links.get(*name)?.as_deref();
        std::iter::successors(Some(name), next).take(MAX_HOPS).last().filter(|last| !self.links.contains_key(*last))
    }

    /// A link to a file becomes a copy. Those to folders come first, since the others may lead through them.
    fn make_links(&self) -> io::Result<Vec<PathBuf>> {
        let is_to_folder = |name: &&PathBuf| self.target(name).is_some_and(|it| self.root.join(it).is_dir());
        let (to_folders, others): (Vec<_>, Vec<_>) = self.links.keys().partition(is_to_folder);
        let mut left_out = Vec::new();
        for name in to_folders.into_iter().chain(others) {
            let path = self.root.join(name);
            match self.target(name).map(|target| (target, self.root.join(target))) {
                _ if fs::symlink_metadata(&path).is_ok() => {}
                Some((target, source)) if source.is_dir() => {
                    if scratch::uninterrupted(|| link_folder(&naming::link_text(name, target), &path)).is_err() {
                        left_out.push(name.clone());
                    }
                }
                Some((_, source)) if source.is_file() => {
                    self.budget.spend(fs::metadata(&source)?.len())?;
                    io::copy(&mut File::open(&source)?, &mut self.create(name, Access::of(&source)?)?)?;
                }
                _ if name.ancestors().any(naming::is_hidden) => {}
                _ if naming::suggests_model(name) => {
                    return Err(refusal(name, "is a link that leads outside the archive, or nowhere"));
                }
                _ => left_out.push(name.clone()),
            }
        }
        Ok(left_out)
    }
}
