//! Prints what progmig infers of each variable of a program, for `tools/conformance_facts.py`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: facts PROGRAM")?;
    println!("{}", progmig::Model::read(path)?.facts());
    Ok(())
}
