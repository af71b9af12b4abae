//! Walks a folder tree. Each folder is entered once, however many links lead to it.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use walkdir::WalkDir;

use crate::naming;

/// What lies under a folder, without what is hidden, such as caches, history and secrets.
#[derive(Default)]
pub(crate) struct Tree {
    /// In the order of their paths.
    pub files: Vec<TreeFile>,
    /// Each link to a folder of the tree, with that folder.
    pub aliases: Vec<(PathBuf, PathBuf)>,
    /// The links to a folder that holds the tree, which are not followed.
    pub upward_links: Vec<PathBuf>,
    /// What could not be listed.
    pub unreadable: Vec<PathBuf>,
}

pub(crate) struct TreeFile {
    pub path: PathBuf,
    /// The link by which it leaves the tree, or leads nowhere.
    pub exit: Option<Arc<Path>>,
    /// Whether a link in the tree gives it another name, as in a cache whose files are named by their hashes.
    pub is_linked: bool,
}

impl TreeFile {
    pub fn new(path: PathBuf, exit: Option<Arc<Path>>) -> Self {
        Self { path, exit, is_linked: false }
    }
}

impl Tree {
    pub fn under(root: &Path) -> Self {
        let real_root = fs::canonicalize(root).unwrap_or_else(|_| root.to_owned());
        let mut walk = Walk { tree: Self::default(), folders: HashMap::new(), links: VecDeque::new() };
        walk.enter(root, &real_root, None);
        let mut linked = HashSet::new();
        // Links come last, so that a folder is known by its own name if it has one.
        while let Some(TreeFile { path, exit, .. }) = walk.links.pop_front() {
            let target = fs::canonicalize(&path).ok();
            let stays = target.as_deref().and_then(Path::parent).is_some_and(|it| it.starts_with(&real_root))
                && target.iter().flat_map(|it| it.strip_prefix(&real_root)).flat_map(Path::ancestors).all(is_visible);
            let exit = exit.or_else(|| (!stays).then(|| path.as_path().into()));
            match target {
                Some(folder) if folder.is_dir() => match walk.folders.get(&folder) {
                    Some(known) => walk.tree.aliases.push((path, known.clone())),
                    None if real_root.starts_with(&folder) => walk.tree.upward_links.push(path),
                    None => walk.enter(&path, &folder, exit),
                },
                Some(device) if !device.is_file() => {}
                file => {
                    linked.extend(file.and_then(|file| Some(root.join(file.strip_prefix(&real_root).ok()?))));
                    walk.tree.files.push(TreeFile::new(path, exit));
                }
            }
        }
        walk.tree.files.iter_mut().for_each(|file| file.is_linked = linked.contains(&file.path));
        walk.tree.files.sort_by(|a, b| a.path.cmp(&b.path));
        walk.tree
    }
}

fn is_visible(path: &Path) -> bool {
    !naming::is_hidden(path)
}

struct Walk {
    tree: Tree,
    /// The name in the tree of each folder that was entered, by its real path.
    folders: HashMap<PathBuf, PathBuf>,
    links: VecDeque<TreeFile>,
}

impl Walk {
    fn enter(&mut self, name: &Path, real: &Path, exit: Option<Arc<Path>>) {
        let named = |path: &Path| match path.strip_prefix(real) {
            Ok(rest) if !rest.as_os_str().is_empty() => name.join(rest),
            _ => name.to_owned(),
        };
        let mut entries = WalkDir::new(real).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    self.tree.unreadable.push(named(error.path().unwrap_or(real)));
                    continue;
                }
            };
            let (path, kind) = (named(entry.path()), entry.file_type());
            if entry.depth() > 0 && naming::is_hidden(&path) {
                if kind.is_dir() {
                    entries.skip_current_dir();
                }
            } else if kind.is_symlink() {
                self.links.push_back(TreeFile::new(path, exit.clone()));
            } else if kind.is_file() {
                self.tree.files.push(TreeFile::new(path, exit.clone()));
            } else if let Some(known) = self.folders.get(entry.path()) {
                self.tree.aliases.push((path, known.clone()));
                entries.skip_current_dir();
            } else if kind.is_dir() {
                self.folders.insert(entry.into_path(), path);
            }
        }
    }
}
