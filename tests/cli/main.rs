//! The built binary, run as users and hosts run it: with an empty environment and a scratch home.

#[path = "../common/mod.rs"]
mod common;
mod support;

mod additions;
mod cold_cache;
mod command_lines;
mod config;
mod copilot;
mod earlier;
mod generic;
mod history;
mod hook;
mod limits;
mod local_models;
mod notices;
mod older_hosts;
mod open_conversations;
mod other_hosts;
mod reading;
mod recall;
mod reference;
mod report;
mod selection;
mod sessions;
mod spellings;
mod spend;
mod stress;
mod trim;
mod whose_words;

// These need a POSIX shell, links, modes or a pseudo-terminal.
#[cfg(unix)]
mod accounts;
#[cfg(unix)]
mod backups;
#[cfg(unix)]
mod bar;
#[cfg(unix)]
mod doctor;
#[cfg(unix)]
mod formats;
#[cfg(unix)]
mod handover;
#[cfg(unix)]
mod host_rules;
#[cfg(unix)]
mod install;
#[cfg(unix)]
mod interruptions;
#[cfg(unix)]
mod later_versions;
#[cfg(unix)]
mod limit_command;
#[cfg(unix)]
mod live;
#[cfg(unix)]
mod model;
#[cfg(unix)]
mod notes;
#[cfg(unix)]
mod own_file_hosts;
#[cfg(unix)]
mod ownership;
#[cfg(unix)]
mod plugin;
#[cfg(unix)]
mod real_files;
#[cfg(unix)]
mod screens;
#[cfg(unix)]
mod secrets;
#[cfg(unix)]
mod settings_cases;
#[cfg(unix)]
mod settings_places;
#[cfg(unix)]
mod status_lines;
#[cfg(unix)]
mod wizard;
