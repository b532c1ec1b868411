"""Where Gemini CLI keeps its settings, and what we put there."""

from fleet.terminal.runtime import Runtime, Skill


class GeminiInstall(Runtime):
    settings_file = ".gemini/settings.json"
    user_settings_file = ".gemini/settings.json"
    skills_folder = ".gemini/commands"
    hook_options = {"timeout": 60_000}

    def skill_file(self, skill: Skill) -> tuple[str, str]:
        # The prompt hook sees the expanded command, so the text starts with the skill's name.
        prompt = f"Skill: {skill.name}\n\n{skill.body}"
        text = f"description = '''{skill.description}'''\nprompt = '''\n{prompt}'''\n"
        return f"{self.skills_folder}/{skill.name}.toml", text
