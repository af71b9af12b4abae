//! Archives as they are really made, in and out.

use tar::EntryType;

use crate::{
    common::{Scratch, replaced, tree},
    support::*,
};

#[test]
fn no_member_of_an_archive_reaches_outside() {
    let scratch = scratch_with(&[("victim", b"mine".to_vec())]);
    let victim = scratch.path("victim").to_str().unwrap().to_owned();
    let hostile = [
        (header("../victim", EntryType::Regular, 0, ""), "../victim lies outside"),
        (header("m/../../victim", EntryType::Regular, 0, ""), "lies outside"),
        (header(&victim, EntryType::Regular, 0, ""), "lies outside"),
        (header("m/a.pdiparams", EntryType::Symlink, 0, &victim), "a link that leads outside"),
        (header("m/a.pdmodel", EntryType::Symlink, 0, "../../victim"), "a link that leads outside"),
        (header("m/a.tar", EntryType::Link, 0, &victim), "a link that leads outside"),
        (header("m/a.json", EntryType::Symlink, 0, "a.json"), "or nowhere"),
        (header("m/pipe", EntryType::Fifo, 0, ""), "is no file, folder or link"),
        (header("m/huge", EntryType::Regular, 2 << 30, ""), "the limit is 1 GiB, or 100 times its own size"),
    ];
    for (member, cause) in hostile {
        scratch.write("m.tar", tar(&download("m"), &member));
        fails_cleanly(&scratch, "--to-legacy m.tar -o out", 2, cause);
    }
    let harmless = [
        header("m/alias.yml", EntryType::Symlink, 0, "inference.yml"),
        header("m/data", EntryType::Symlink, 0, &victim),
        header("m/here", EntryType::Symlink, 0, "."),
        header("m/here/up", EntryType::Symlink, 0, "../.."),
        header("/tmp/GlobalHead.1", EntryType::XGlobalHeader, 0, ""),
    ];
    scratch.write("m.tar", tar(&download("m"), &harmless.concat()));
    scratch.run("--to-legacy m.tar -o out").assert(0, "left out m.tar/m/data, a link");
    assert!(!scratch.path("out/data").exists() && !scratch.path("out/here/up").exists());
    assert_eq!(tree(&scratch.path("out"))["alias.yml"], b"Global: {}\n");
}

#[test]
fn a_broken_download_is_called_that() {
    let (scratch, whole) = (Scratch::new(), tar(&download("m"), b""));
    let mut flipped = gzip(&whole);
    *flipped.iter_mut().nth_back(5).unwrap() ^= 1;
    let last_member = whole.len() - 2048;
    for cut in [&whole[..whole.len() / 2], &whole[..last_member], &gzip(&whole)[..1000], &flipped] {
        scratch.write("m.tar", cut);
        fails_cleanly(&scratch, "--to-legacy m.tar -o out", 2, "the archive is cut short or damaged");
    }
    scratch.write("m.tar", "<html>404</html>");
    fails_cleanly(&scratch, "--to-legacy m.tar -o out", 2, "an HTML or XML page");
}

#[test]
fn archives_of_macos_and_windows_open() {
    let mut finder = download("模型");
    finder.extend(
        ["__MACOSX/模型/._inference.json", "模型/.DS_Store"].map(|name| (name.to_owned(), vec![0, 5, 0x16, 7])),
    );
    let backslashes: Vec<_> = download("m").into_iter().map(|(name, bytes)| (name.replace('/', "\\"), bytes)).collect();
    let (whole, padding) = (tar(&finder, b""), vec![0; 5000]);
    let archives = [
        ("finder.zip", zipped(&finder)),
        ("POWERSHELL.ZIP", zipped(&backslashes)),
        ("padded.tgz", [gzip(&whole), padding].concat()),
        ("joined.tgz", [gzip(&whole[..1000]), gzip(&whole[1000..])].concat()),
    ];
    let scratch = scratch_with(&archives);
    for (name, _) in archives {
        scratch.run(&format!("--to-legacy {name} -o out-{name}/")).assert(0, "wrote");
        assert_eq!(names(&scratch.path(&format!("out-{name}"))), migrated_names(""), "{name}");
        scratch.run(&format!("tensors {name}")).assert(0, "28 tensors");
    }
}

#[test]
fn names_in_gbk_come_out_as_chinese() {
    let mut archive = zipped(&[download("AAAA"), download("BB")].concat());
    // The second is valid UTF-8 as well, for another character.
    for (old, new) in [(&b"AAAA/"[..], &b"\xbc\xec\xb2\xe2/"[..]), (b"BB/", b"\xc4\xa3/")] {
        // Each of the four names stands in two headers.
        archive = (0..8).fold(archive, |archive, _| replaced(&archive, old, new));
    }
    let scratch = scratch_with(&[("m.zip", archive)]);
    scratch.run("--to-legacy m.zip -o out").assert(0, "m.zip/检测/inference.json");
    assert_eq!(names(&scratch.path("out")), [migrated_names("检测/"), migrated_names("模/")].concat());
}

#[test]
fn a_zip_that_is_damaged_or_reaches_outside_is_refused() {
    let whole = zipped(&download("m"));
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    let escaping = zipped(&[download("m"), vec![("..\\stray".into(), vec![1])]].concat());
    let scratch =
        scratch_with(&[("cut.zip", whole[..whole.len() - 30].into()), ("flipped.zip", flipped), ("out.zip", escaping)]);
    for (name, cause) in [("cut", "cut short or damaged"), ("flipped", "cut short or damaged"), ("out", "lies outside")]
    {
        fails_cleanly(&scratch, &format!("--to-legacy {name}.zip -o new"), 2, cause);
    }
}

#[test]
fn a_member_with_holes_is_not_taken_for_a_whole_one() {
    let mut record = b"22 GNU.sparse.major=1\n".to_vec();
    let start = header("pax", EntryType::XHeader, record.len() as u64, "");
    record.resize(512, 0);
    let member = [start, record, header("m/GNUSparseFile.0/w", EntryType::Regular, 0, "")].concat();
    let scratch = scratch_with(&[("m.tar", tar(&download("m"), &member))]);
    fails_cleanly(&scratch, "--to-legacy m.tar -o out", 2, "sparse form");
}

#[test]
fn an_archive_that_is_written_holds_what_a_folder_would() {
    let scratch = scratch_with(&download("m"));
    scratch.run("--to 2.4 m -o folder").assert(0, "wrote");
    for name in ["out.zip", "out.tar", "out.tar.gz", "OUT.TGZ"] {
        scratch.run(&format!("--to 2.6 m/inference.json -o {name}")).assert(0, "wrote");
        scratch.run(&format!("--to 2.4 m -o {name}")).assert(0, "wrote");
        let again = scratch.run(&format!("--to 2.4 {name} -o from-{name}/"));
        again.assert(0, "nothing to change");
        assert!(scratch.tree(&format!("from-{name}")) == scratch.tree("folder"), "{name}");
    }
    scratch.run("check out.zip --target 2.4").assert(0, "out.zip/out/inference.pdmodel");
    fails_cleanly(&scratch, "--to 2.6 out.zip -o ./out.zip", 2, "the output is the input");
    fails_cleanly(&scratch, "--to 2.6 m -o out.tar.xz", 2, "another kind of archive");
    fails_cleanly(&scratch, "--to 2.6 m -o out.onnx", 2, "a device tool's own format");
    scratch.run("--to 2.6 m -o onnx").assert(0, "wrote");

    scratch.write("mine.zip", zipped(&download("other")));
    fails_cleanly(&scratch, "--to 2.4 m -o mine.zip", 2, "would be lost: other/config.json");
    scratch.run("--to 2.4 m -o mine.zip --force").assert(0, "wrote");
    scratch.run("check mine.zip --target 2.4").assert(0, "works as it is");
}

#[test]
fn a_zip_of_another_compression_is_not_called_damaged() {
    let mut archive = zipped(&download("m"));
    let directory = archive.windows(4).position(|window| window == b"PK\x01\x02").unwrap();
    // The method of the first member, in its own header and in the directory, becomes bzip2.
    (archive[8], archive[directory + 10]) = (12, 12);
    fails_cleanly(&scratch_with(&[("m.zip", archive)]), "check m.zip --target 2.4", 2, "unpack the archive first");
}
