//! The built binary, run as users and hosts run it: with an empty environment and a scratch home.
//! A test that cannot run everywhere names what it needs. `support` hides the other differences between systems.

#[path = "../common/mod.rs"]
mod common;
mod support;

mod accounts;
mod additions;
mod backups;
mod bar;
mod cold_cache;
mod command_lines;
mod config;
mod copilot;
mod doctor;
mod earlier;
mod formats;
mod generic;
mod handover;
mod history;
mod hook;
mod host_rules;
mod install;
mod interruptions;
mod later_versions;
mod limit_command;
mod limits;
mod live;
mod local_models;
mod model;
mod notes;
mod notices;
mod older_hosts;
mod open_conversations;
mod other_hosts;
mod own_file_hosts;
mod ownership;
mod plugin;
mod reading;
mod real_files;
mod recall;
mod reference;
mod report;
#[cfg(unix)] // The snapshots show the entries, in Unix's forms.
mod screens;
mod secrets;
mod selection;
mod sessions;
mod settings_cases;
mod settings_places;
mod spellings;
mod spend;
mod status_lines;
mod stress;
mod trim;
mod whose_words;
#[cfg(unix)] // A pseudo-terminal.
mod wizard;
