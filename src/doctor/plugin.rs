//! Checks on the plugin, in both of its places, and on the layers that it carries.

use std::path::Path;

use serde_json::Value;

use crate::config::{CHECKPOINT, Config};
use crate::env::Dirs;
use crate::host::Finding;
use crate::host::claude::plugin::{self, MARKETPLACE_ID, Marketplace};
use crate::host::claude::settings::{ALLOWED, CONCISE_STYLE, Layers, NOTES_RULE, OUTPUT_STYLE};
use crate::setup::folder::Folder;

pub struct Plugins {
    marketplace: Option<Marketplace>,
    is_silenced: bool,
    folder: Folder,
    settings: Layers,
}

impl Plugins {
    pub fn find(dirs: &Dirs, project: &Path) -> Self {
        let settings = Layers::read(dirs, project);
        let root = plugin::folder(dirs);
        let binary = plugin::recorded_binary(&root).unwrap_or_default();
        let folder = Folder::new(root, plugin::folder_files(&binary));
        Self {
            marketplace: plugin::marketplace(dirs, &settings),
            is_silenced: plugin::silencer(dirs).exists(),
            folder,
            settings,
        }
    }

    pub fn supplies_hooks(&self) -> bool {
        self.marketplace.as_ref().is_some_and(|plugin| plugin.is_enabled) && !self.is_silenced
    }

    pub fn check(&self, dirs: &Dirs) -> Vec<Finding> {
        let root = dirs.show(&self.folder.root);
        let remove = format!("run `claude plugin uninstall {MARKETPLACE_ID}`");
        let mut findings = Vec::new();
        findings.extend(match (&self.marketplace, self.folder.is_installed()) {
            (Some(plugin), true) => {
                let effect = if plugin.is_enabled {
                    "only the marketplace's loads"
                } else {
                    "it does so even while disabled, so neither loads"
                };
                let fix = format!("{remove} to use the folder, or `ctx install` to remove it");
                Some(Finding::warning(
                    "plugin-shadowed",
                    format!("the marketplace plugin shadows {root}: {effect}"),
                    fix,
                ))
            }
            (Some(_), false) if self.is_silenced => Some(Finding::warning(
                "plugin-silenced",
                "the marketplace plugin has been silent since `ctx uninstall`",
                format!("{remove}, or `ctx install`"),
            )),
            (Some(Marketplace { is_enabled: false }), false) => Some(Finding::warning(
                "plugin-disabled",
                "the marketplace plugin is disabled",
                format!("run `claude plugin enable {MARKETPLACE_ID}`"),
            )),
            (Some(_), false) => Some(Finding::ok("plugin", "the marketplace plugin is enabled")),
            (None, true) if self.folder.is_needed() => Some(Finding::warning(
                "plugin-outdated",
                format!("{root} is incomplete or from another release"),
                "run `ctx install`",
            )),
            (None, true) => Some(Finding::ok("plugin", format!("the plugin is in {root}"))),
            (None, false) => None,
        });
        findings.extend(self.folder.changed_by_user().iter().map(|file| {
            Finding::warning(
                "plugin-changed",
                format!("{} was changed, so ctx no longer updates it", dirs.show(file)),
                "delete it and run `ctx install`",
            )
        }));
        findings
    }

    pub fn check_layers(&self, config: &Config, dirs: &Dirs) -> Vec<Finding> {
        let mut findings: Vec<_> = self.check_style(config, dirs).into_iter().collect();
        let is_allowed =
            self.settings.all(ALLOWED).filter_map(Value::as_array).flatten().any(|rule| rule == NOTES_RULE);
        if config.has_preset(CHECKPOINT) && !is_allowed {
            let message = "the model must ask before it writes its checkpoint notes, which stalls an unattended run";
            findings.push(Finding::warning(
                "notes-permission",
                message,
                format!("run `ctx install --checkpoint` to allow {NOTES_RULE}"),
            ));
        }
        findings
    }

    fn check_style(&self, config: &Config, dirs: &Dirs) -> Option<Finding> {
        let in_force = self.settings.find(OUTPUT_STYLE).filter(|(_, style)| **style != "default");
        let is_chosen = config.concise || self.settings.all(OUTPUT_STYLE).any(|style| style == CONCISE_STYLE);
        let is_loaded = self.marketplace.as_ref().map_or(self.folder.is_installed(), |plugin| plugin.is_enabled);
        is_chosen.then(|| match in_force {
            Some((source, style)) if style != CONCISE_STYLE => {
                let message = format!("the concise style is shadowed by the `outputStyle` in {}", dirs.show(source));
                Finding::warning(
                    "style-shadowed",
                    message,
                    "remove that key, or run `ctx install --concise --replace-style`",
                )
            }
            Some(_) if is_loaded => Finding::ok("style", "the concise style is on"),
            _ => Finding::warning(
                "style-missing",
                "the concise style is chosen but not in force",
                "run `ctx install --concise`",
            ),
        })
    }
}
