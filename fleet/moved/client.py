MOVED: dict[str, str] = {
    "fleet.client.commands.agents:screen": "fleet.client.commands.screens:screen",
    "fleet.client.commands.service:backup": "fleet.client.commands.backups:backup",
    "fleet.client.commands.service:completion": "fleet.client.commands.integrations:completion",
    "fleet.client.commands.service:copy_database": "fleet.client.commands.backups:copy_database",
    "fleet.client.commands.service:doctor": "fleet.client.commands.doctor:doctor",
    "fleet.client.commands.service:mcp": "fleet.client.commands.integrations:mcp",
    "fleet.client.commands.service:restore": "fleet.client.commands.backups:restore",
    "fleet.client.commands.service:verify": "fleet.client.commands.backups:verify",
}
