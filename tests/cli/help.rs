//! What the command says about itself.

use super::*;

#[test]
fn each_command_has_help_with_examples_and_no_colour_in_a_pipe() {
    for command in ["", "run", "compile", "scalarize", "shuffle", "wast", "completions"] {
        let help = Folder::new().laneway(format!("{command} --help").split_whitespace()).success();
        let examples = help.split_once("Example").unwrap_or_else(|| panic!("{help}")).1;
        assert!(examples.contains(&format!("laneway {command}")) && !help.contains('\x1b'), "{help}");
    }
}

#[test]
fn bash_completes_commands_and_options() {
    let folder = Folder::new();
    folder.write("script", folder.laneway(["completions", "bash"]).success());
    for (words, completed) in [("laneway sca", "scalarize\n"), ("laneway run --inv", "--invoke\n")] {
        let script = r#". ./script; COMP_WORDS=($0); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
          _laneway laneway "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
        assert_eq!(Outcome::of(folder.command("bash").args(["-c", script, words])).success(), completed);
    }
}

#[test]
fn targets_says_truly_what_runs_here() {
    let folder = Folder::with("m.wat", r#"(func (export "_start"))"#);
    let listing = folder.laneway(["targets"]).success();
    let rows: Vec<_> = listing.lines().map_while(|line| line.split_once(' ')).collect();
    assert!(rows.len() >= 7, "{listing}");
    folder.laneway(["--target", rows[0].1.trim(), "m.wat"]).success();
    for (target, verdict) in &rows[1..] {
        let runs = folder.laneway(["--target", target, "m.wat"]).status == Some(0);
        assert_eq!(runs, verdict.trim() == "runs here", "{target}");
    }
}
