//! The docs are checked against the program.

use std::path::{Path, PathBuf};

use crate::support::Home;

fn in_repository(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn read(name: &str) -> String {
    std::fs::read_to_string(in_repository(name)).unwrap()
}

#[test]
fn the_command_reference_is_the_help() {
    fn section(home: &Home, words: &str) -> String {
        let help = home.ctx(&format!("{words} -h")).ok().stdout;
        let help: String = help.lines().map(|line| format!("{}\n", line.trim_end())).collect();
        assert!(help.lines().all(|line| line.chars().count() <= 80), "{help}");
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
        let entries = listed.filter(|line| !line.starts_with("   "));
        let names = entries.map_while(|line| line.split_whitespace().next()).filter(|name| *name != "help");
        let below: String = names.map(|name| section(home, &format!("{words} {name}"))).collect();
        format!("\n## ctx{words}\n\n```text\n{help}```\n{below}")
    }
    let written = read("docs/commands.md");
    let introduction = written.split("\n## ").next().unwrap();
    let expected = format!("{introduction}{}", section(&Home::new(), ""));
    if std::env::var_os("CTX_WRITE_REFERENCE").is_some() {
        std::fs::write(in_repository("docs/commands.md"), &expected).unwrap();
    }
    assert_eq!(read("docs/commands.md"), expected, "to rewrite it: CTX_WRITE_REFERENCE=1 cargo test reference");
}

#[test]
fn every_config_key_is_documented() {
    let page = read("docs/configuration.md");
    let list = Home::new().ctx("config list").ok().says("notices.cadence = ").stdout;
    for key in list.lines().map(|line| line.split(' ').next().unwrap()) {
        assert!(page.contains(&format!("`{key}`")), "{key}");
    }
}

#[test]
fn every_complaint_of_doctors_is_documented() {
    let (page, mut open, mut found) = (read("docs/troubleshooting.md"), vec![in_repository("src")], 0);
    while let Some(path) = open.pop() {
        open.extend(std::fs::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()));
        let source =
            std::fs::read_to_string(path).unwrap_or_default().replace("Finding::problem(", "Finding::warning(");
        for call in source.split("Finding::warning(").skip(1) {
            let variant = call.trim_start().strip_prefix("FindingId::").unwrap().split(',').next().unwrap();
            let dashed = variant.chars().flat_map(|c| c.is_uppercase().then_some('-').into_iter().chain([c]));
            let id = dashed.skip(1).collect::<String>().to_lowercase();
            assert!(page.contains(&format!("`{id}`")), "{id}");
            found += 1;
        }
    }
    assert!(found > 20);
}

/// A heading as GitHub names it in an address.
fn anchor(heading: &str) -> String {
    let kept = heading.trim_start_matches('#').trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

#[test]
fn every_link_between_the_pages_leads_somewhere() {
    let folders = ["", "docs", "docs/internals"].map(|folder| std::fs::read_dir(in_repository(folder)).unwrap());
    let files = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut broken = Vec::new();
    for page in files.filter(|path| path.extension().is_some_and(|it| it == "md")) {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            if !target.exists() || !(wanted.is_empty() || has_heading()) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn completions_know_the_commands_in_every_shell() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        Home::new().ctx(&format!("completions {shell}")).ok().says("uninstall").says("dry-run");
    }
}
