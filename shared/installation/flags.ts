import { Option } from 'commander';
import { flagOf, SETTING_FIELDS, SETTING_NAMES, type SettingsText } from './settings.ts';

/** The flags that `install` and the server share. They have no defaults, so that one left out overrides nothing. */
export function settingOptions(): Option[] {
  return SETTING_NAMES.map((name) => {
    const { argument, description, list } = SETTING_FIELDS[name];
    const option = new Option(`${flagOf(name)} <${argument}>`, description);
    return list ? option.argParser((text, earlier?: string) => (earlier ? `${earlier},${text}` : text)) : option;
  });
}

/** Only the settings among parsed flags, and only those that were given. */
export function settingsGiven(flags: SettingsText): SettingsText {
  return Object.fromEntries(SETTING_NAMES.flatMap((name) => (flags[name] === undefined ? [] : [[name, flags[name]]])));
}
